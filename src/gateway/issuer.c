#include "gateway/issuer.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "base/thread.h"
#include "gateway/tls.h"

#define LEAVES_KEPT 32

DEFINE_AUTO_POINTER(BIO, BIO_free)
DEFINE_AUTO_POINTER(X509, X509_free)
DEFINE_AUTO_POINTER(X509_EXTENSION, X509_EXTENSION_free)

struct leaf {
    char *name;
    X509 *certificate;
};

struct issuer {
    char *certificate_text;
    char *key_text;

    pthread_mutex_t lock; /* guards the rest */
    X509 *certificate;
    EVP_PKEY *key;
    EVP_PKEY *leaf_key;
    struct leaf leaves[LEAVES_KEPT];
    size_t leaves_made;
};

struct issuer *issuer_new(const char *certificate, const char *key) {
    struct issuer *issuer = NEW(struct issuer);
    issuer->certificate_text = text_duplicate(certificate);
    issuer->key_text = text_duplicate(key);
    pthread_mutex_init(&issuer->lock, NULL);
    return issuer;
}

static void leaf_clear(struct leaf *leaf) {
    free(leaf->name);
    X509_free(leaf->certificate);
}

void issuer_free(struct issuer *issuer) {
    if (!issuer)
        return;

    for (size_t i = 0; i < LEAVES_KEPT; i++)
        leaf_clear(&issuer->leaves[i]);
    EVP_PKEY_free(issuer->leaf_key);
    EVP_PKEY_free(issuer->key);
    X509_free(issuer->certificate);
    explicit_bzero(issuer->key_text, strlen(issuer->key_text));
    free(issuer->key_text);
    free(issuer->certificate_text);
    free(issuer);
}

static int load(struct issuer *issuer, struct error *error) {
    if (issuer->leaf_key)
        return 0;

    AUTO(BIO_free) BIO *certificate = BIO_new_mem_buf(issuer->certificate_text, -1);
    AUTO(BIO_free) BIO *key = BIO_new_mem_buf(issuer->key_text, -1);
    issuer->certificate = issuer->certificate ?: PEM_read_bio_X509(certificate, NULL, NULL, NULL);
    issuer->key = issuer->key ?: PEM_read_bio_PrivateKey(key, NULL, NULL, "");
    if (!issuer->certificate || !issuer->key)
        return tls_error(error, ERROR_INTERNAL, "cannot read the intermediate certificate");

    issuer->leaf_key = EVP_EC_gen("P-256");
    return issuer->leaf_key ? 0 : tls_error(error, ERROR_INTERNAL, "cannot make a key");
}

static bool add_subject(X509 *leaf, const char *field, const char *text) {
    return X509_NAME_add_entry_by_txt(X509_get_subject_name(leaf), field, MBSTRING_ASC,
                                      (const unsigned char *)text, -1, -1, 0);
}

/* Strict verifiers want all of these, the two key identifiers included. */
static bool add_extensions(X509 *leaf, X509 *intermediate, const struct host_name *name) {
    AUTO_FREE char *alternative_name = text_format("DNS:%s", name->text);
    const struct {
        int id;
        const char *value;
    } extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_alt_name, alternative_name},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid:always"},
    };

    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, intermediate, leaf, NULL, NULL, 0);
    for (size_t i = 0; i < ARRAY_SIZE(extensions); i++) {
        AUTO(X509_EXTENSION_free) X509_EXTENSION *extension =
            X509V3_EXT_conf_nid(NULL, &context, extensions[i].id, extensions[i].value);
        if (!extension || !X509_add_ext(leaf, extension, -1))
            return false;
    }
    return true;
}

/* It is valid for just as long as the intermediate, which is backdated for slow clocks. */
static X509 *make_leaf(const struct issuer *issuer, const struct host_name *name) {
    uint64_t serial = 0;
    random_fill(&serial, sizeof serial);

    AUTO(X509_free) X509 *leaf = X509_new();
    bool made = leaf && X509_set_version(leaf, X509_VERSION_3) &&
                ASN1_INTEGER_set_uint64(X509_get_serialNumber(leaf), serial | 1) &&
                X509_set_issuer_name(leaf, X509_get_subject_name(issuer->certificate)) &&
                X509_set1_notBefore(leaf, X509_get0_notBefore(issuer->certificate)) &&
                X509_set1_notAfter(leaf, X509_get0_notAfter(issuer->certificate)) &&
                add_subject(leaf, "O", "Berth gateway") &&
                (strlen(name->text) > ub_common_name || add_subject(leaf, "CN", name->text)) &&
                X509_set_pubkey(leaf, issuer->leaf_key) &&
                add_extensions(leaf, issuer->certificate, name) &&
                X509_sign(leaf, issuer->key, EVP_sha256()) > 0;
    return made ? TAKE_POINTER(leaf) : NULL;
}

static X509 *find_or_make_leaf(struct issuer *issuer, const struct host_name *name) {
    for (size_t i = 0; i < MIN(issuer->leaves_made, LEAVES_KEPT); i++)
        if (text_equal(issuer->leaves[i].name, name->text))
            return issuer->leaves[i].certificate;

    X509 *certificate = make_leaf(issuer, name);
    if (certificate) {
        struct leaf *oldest = &issuer->leaves[issuer->leaves_made++ % LEAVES_KEPT];
        leaf_clear(oldest);
        *oldest = (struct leaf){text_duplicate(name->text), certificate};
    }
    return certificate;
}

int issuer_certify(struct issuer *issuer, const struct host_name *name, SSL *tls,
                   struct error *error) {
    LOCK_SCOPE(&issuer->lock);
    TRY(load(issuer, error));

    X509 *leaf = find_or_make_leaf(issuer, name);
    if (!leaf || !SSL_use_cert_and_key(tls, leaf, issuer->leaf_key, NULL, 1) ||
        !SSL_add1_chain_cert(tls, issuer->certificate))
        return tls_error(error, ERROR_INTERNAL, "cannot make a certificate");
    return 0;
}
