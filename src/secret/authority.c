#include "secret/authority.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "secret/key.h"
#include "secret/openssl.h"

/* The certificate and then the key. In one file, a crash cannot leave one without the other. */

#define ROOT_LIFETIME (DAY * 365 * 20)

/* For a guest whose clock is behind. */
#define BACKDATING (2 * DAY)

DEFINE_AUTO_POINTER(EVP_PKEY, EVP_PKEY_free)
DEFINE_AUTO_POINTER(X509, X509_free)
DEFINE_AUTO_POINTER(X509_EXTENSION, X509_EXTENSION_free)

struct authority {
    X509 *certificate;
    EVP_PKEY *key;
    struct authority_identity identity;
};

struct extension {
    int type;
    const char *value;
};

/* Each list ends with a zeroed one. Strict verifiers insist on the key usage and identifiers. */
static const struct extension root_extensions[] = {
    {NID_basic_constraints, "critical,CA:TRUE,pathlen:1"},
    {NID_key_usage, "critical,keyCertSign,cRLSign"},
    {NID_subject_key_identifier, "hash"},
    {0},
};

static const struct extension intermediate_extensions[] = {
    {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
    {NID_key_usage, "critical,keyCertSign,cRLSign"},
    {NID_ext_key_usage, "serverAuth"},
    {NID_subject_key_identifier, "hash"},
    {NID_authority_key_identifier, "keyid"},
    {0},
};

static void set_name(X509 *certificate, const char *common_name) {
    X509_NAME *name = X509_get_subject_name(certificate);
    require(
        X509_NAME_add_entry_by_txt(name, "O", MBSTRING_UTF8, (const uint8_t *)"Berth", -1, -1, 0) &&
        X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_UTF8, (const uint8_t *)common_name, -1, -1,
                                   0));
}

/* Without an `issuer`, it signs itself. */
static X509 *certify(const struct authority *issuer, const char *common_name, EVP_PKEY *key,
                     int64_t expires_at) {
    uint64_t serial = 0;
    random_fill(&serial, sizeof serial);

    X509 *made = X509_new();
    require(made && key && X509_set_version(made, X509_VERSION_3) && X509_set_pubkey(made, key) &&
            ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1) &&
            ASN1_TIME_set(X509_getm_notBefore(made), (clock_wall() - BACKDATING) / SECOND) &&
            ASN1_TIME_set(X509_getm_notAfter(made), expires_at / SECOND));
    set_name(made, common_name);

    X509 *parent = issuer ? issuer->certificate : made;
    require(X509_set_issuer_name(made, X509_get_subject_name(parent)));

    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, parent, made, NULL, NULL, 0);
    for (const struct extension *each = issuer ? intermediate_extensions : root_extensions;
         each->value; each++) {
        AUTO(X509_EXTENSION_free) X509_EXTENSION *extension =
            X509V3_EXT_nconf_nid(NULL, &context, each->type, each->value);
        require(extension && X509_add_ext(made, extension, -1));
    }

    require(X509_sign(made, issuer ? issuer->key : key, EVP_sha256()) > 0);
    return made;
}

/* Either may be NULL. */
static char *to_pem(const X509 *certificate, const EVP_PKEY *key) {
    AUTO(BIO_free) BIO *memory = BIO_new(BIO_s_secmem());
    require(memory && (!certificate || PEM_write_bio_X509(memory, certificate)) &&
            (!key || PEM_write_bio_PrivateKey(memory, key, NULL, NULL, 0, NULL, NULL)));

    char *bytes = NULL;
    long length = BIO_get_mem_data(memory, &bytes);
    return text_from_bytes(bytes, (size_t)length);
}

static struct secret make_root(void) {
    /* Clients look an issuer up by name, so no two installations may share one. */
    uint8_t random[8];
    char suffix[2 * sizeof random + 1];
    random_fill(random, sizeof random);
    hex_encode(random, sizeof random, suffix);
    AUTO_FREE char *name = text_format("Berth egress %s", suffix);

    AUTO(EVP_PKEY_free) EVP_PKEY *key = EVP_EC_gen("P-256");
    AUTO(X509_free) X509 *certificate = certify(NULL, name, key, clock_wall() + ROOT_LIFETIME);
    return (struct secret){to_pem(certificate, key)};
}

static bool parse(const char *pem, struct authority *authority) {
    AUTO(BIO_free) BIO *input = BIO_new_mem_buf(pem, -1);
    require(input != NULL);
    authority->certificate = PEM_read_bio_X509(input, NULL, NULL, "");
    authority->key = PEM_read_bio_PrivateKey(input, NULL, NULL, "");

    bool sound = authority->certificate && authority->key && EVP_PKEY_is_a(authority->key, "EC") &&
                 X509_check_private_key(authority->certificate, authority->key) &&
                 X509_verify(authority->certificate, authority->key) > 0 &&
                 X509_get0_subject_key_id(authority->certificate);
    ERR_clear_error();
    return sound;
}

int authority_open(const char *data_directory, struct authority **ret_authority,
                   struct error *error) {
    AUTO(secret_clear) struct secret pem = {0};
    TRY(key_file_settle(data_directory, AUTHORITY_FILE, make_root, &pem, error));

    AUTO(authority_free) struct authority *authority = NEW(struct authority);
    if (!parse(pem.text, authority))
        return error_set(error, ERROR_INVALID,
                         "%s/" KEYS_FOLDER "/" AUTHORITY_FILE " is damaged; restore it from a "
                         "backup, or remove it to get a new one that existing guests do not trust",
                         data_directory);

    struct authority_identity *identity = &authority->identity;
    identity->certificate = to_pem(authority->certificate, NULL);
    identity->digest = digest_of_text(identity->certificate);
    identity->subject_hash = (uint32_t)X509_subject_name_hash(authority->certificate);
    *ret_authority = TAKE_POINTER(authority);
    return 0;
}

void authority_free(struct authority *authority) {
    if (!authority)
        return;
    X509_free(authority->certificate);
    EVP_PKEY_free(authority->key);
    free(authority->identity.certificate);
    free(authority);
}

const struct authority_identity *authority_identity(const struct authority *authority) {
    return &authority->identity;
}

int authority_issue(const struct authority *authority, const char *holder,
                    struct intermediate *ret_intermediate, struct error *error) {
    if (X509_cmp_current_time(X509_get0_notAfter(authority->certificate)) <= 0)
        return error_set(error, ERROR_UNAVAILABLE,
                         "the installation's certificate authority has expired; check the clock, "
                         "or remove " KEYS_FOLDER "/" AUTHORITY_FILE " and restart the server");

    int64_t now = clock_wall();
    AUTO(EVP_PKEY_free) EVP_PKEY *key = EVP_EC_gen("P-256");
    AUTO(X509_free) X509 *certificate =
        certify(authority, holder, key, now + INTERMEDIATE_LIFETIME);
    *ret_intermediate = (struct intermediate){
        .certificate = to_pem(certificate, NULL),
        .key = {to_pem(NULL, key)},
        .renew_at = now + INTERMEDIATE_RENEWAL,
        .expires_at = now + INTERMEDIATE_LIFETIME,
    };
    return 0;
}

void intermediate_clear(struct intermediate *intermediate) {
    free(intermediate->certificate);
    secret_clear(&intermediate->key);
    *intermediate = (struct intermediate){0};
}
