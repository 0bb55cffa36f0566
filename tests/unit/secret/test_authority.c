#include <openssl/x509v3.h>

#include "core/scratch.h"
#include "secret/authority.h"
#include "secret/key.h"
#include "secret/openssl.h"
#include "secret/roots.h"
#include "unit.h"

DEFINE_AUTO_POINTER(EVP_PKEY, EVP_PKEY_free)
DEFINE_AUTO_POINTER(X509, X509_free)
DEFINE_AUTO_POINTER(X509_STORE, X509_STORE_free)
DEFINE_AUTO_POINTER(X509_STORE_CTX, X509_STORE_CTX_free)

static struct authority *open_authority(const char *directory) {
    struct authority *authority = NULL;
    assert_int_equal(authority_open(directory, &authority, NULL), 0);
    return authority;
}

static X509 *parse(const char *pem) {
    AUTO(BIO_free) BIO *input = BIO_new_mem_buf(pem, -1);
    return PEM_read_bio_X509(input, NULL, NULL, NULL);
}

/* As Python 3.13 verifies. */
static int verify_strictly(const struct authority *authority, X509 *certificate, int64_t at) {
    AUTO(X509_free) X509 *root = parse(authority_identity(authority)->certificate);
    AUTO(X509_STORE_free) X509_STORE *roots = X509_STORE_new();
    AUTO(X509_STORE_CTX_free) X509_STORE_CTX *context = X509_STORE_CTX_new();
    assert_true(X509_STORE_add_cert(roots, root));
    assert_true(X509_STORE_CTX_init(context, roots, certificate, NULL));
    X509_STORE_CTX_set_flags(context, X509_V_FLAG_X509_STRICT);
    X509_STORE_CTX_set_time(context, 0, at / SECOND);
    X509_verify_cert(context);
    return X509_STORE_CTX_get_error(context);
}

TEST(an_intermediate_verifies_strictly_from_before_now_until_it_expires) {
    AUTO(authority_free) struct authority *authority = open_authority(*state);
    AUTO(intermediate_clear) struct intermediate issued = {0};
    assert_int_equal(authority_issue(authority, sandbox_id_generate().text, &issued, NULL), 0);

    AUTO(X509_free) X509 *certificate = parse(issued.certificate);
    assert_int_equal(verify_strictly(authority, certificate, clock_wall() - DAY), X509_V_OK);
    assert_int_equal(verify_strictly(authority, certificate, issued.renew_at + DAY), X509_V_OK);
    assert_int_equal(verify_strictly(authority, certificate, issued.expires_at + MINUTE),
                     X509_V_ERR_CERT_HAS_EXPIRED);
    assert_int_equal(X509_get_pathlen(certificate), 0);
    assert_int_equal(X509_get_extended_key_usage(certificate), XKU_SSL_SERVER);
}

TEST(a_gateway_gets_a_key_of_its_own_and_never_the_authority_s) {
    AUTO(authority_free) struct authority *authority = open_authority(*state);
    AUTO(intermediate_clear) struct intermediate one = {0};
    AUTO(intermediate_clear) struct intermediate other = {0};
    assert_int_equal(authority_issue(authority, "one", &one, NULL), 0);
    assert_int_equal(authority_issue(authority, "other", &other, NULL), 0);
    assert_string_not_equal(one.key.text, other.key.text);

    AUTO(BIO_free) BIO *input = BIO_new_mem_buf(one.key.text, -1);
    AUTO(EVP_PKEY_free) EVP_PKEY *key = PEM_read_bio_PrivateKey(input, NULL, NULL, NULL);
    AUTO(X509_free) X509 *certificate = parse(one.certificate);
    AUTO(X509_free) X509 *root = parse(authority_identity(authority)->certificate);
    assert_int_equal(X509_check_private_key(certificate, key), 1);
    assert_int_equal(X509_check_private_key(root, key), 0);
    assert_null(strstr(authority_identity(authority)->certificate, "PRIVATE"));
}

TEST(an_installation_keeps_its_authority_and_shares_it_with_no_other) {
    AUTO_FREE char *elsewhere = text_format("%s/elsewhere", (char *)*state);
    AUTO(authority_free) struct authority *first = open_authority(*state);
    AUTO(authority_free) struct authority *again = open_authority(*state);
    AUTO(authority_free) struct authority *other = open_authority(elsewhere);

    AUTO(intermediate_clear) struct intermediate issued = {0};
    assert_int_equal(authority_issue(again, "holder", &issued, NULL), 0);
    AUTO(X509_free) X509 *certificate = parse(issued.certificate);
    assert_int_equal(verify_strictly(first, certificate, clock_wall()), X509_V_OK);
    assert_int_equal(verify_strictly(other, certificate, clock_wall()),
                     X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY);
}

TEST(a_damaged_authority_is_reported_and_not_replaced) {
    AUTO(authority_free) struct authority *authority = open_authority(*state);
    AUTO_FREE char *path = text_format("%s/" KEYS_FOLDER "/authority.pem", (char *)*state);
    assert_int_equal(truncate(path, (off_t)strlen(authority_identity(authority)->certificate)), 0);

    struct error error;
    struct authority *damaged = NULL;
    assert_int_equal(authority_open(*state, &damaged, &error), -ERROR_INVALID);
    assert_non_null(strstr(error.message, path));
}

TEST(a_java_store_holds_the_certificates_and_no_key) {
    AUTO(authority_free) struct authority *authority = open_authority(*state);
    AUTO(intermediate_clear) struct intermediate issued = {0};
    assert_int_equal(authority_issue(authority, "holder", &issued, NULL), 0);
    AUTO_FREE char *pem = text_format("%s%s%s", issued.certificate, issued.key.text,
                                      authority_identity(authority)->certificate);

    AUTO(buffer_clear) struct buffer store = BUFFER_WITH_LIMIT(64 * KIB);
    roots_to_java_store(pem, &store);
    assert_false(store.failed);
    assert_memory_equal(store.data, "\xfe\xed\xfe\xed\0\0\0\2\0\0\0\2", 12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_intermediate_verifies_strictly_from_before_now_until_it_expires),
        SCRATCH_TEST(a_gateway_gets_a_key_of_its_own_and_never_the_authority_s),
        SCRATCH_TEST(an_installation_keeps_its_authority_and_shares_it_with_no_other),
        SCRATCH_TEST(a_damaged_authority_is_reported_and_not_replaced),
        SCRATCH_TEST(a_java_store_holds_the_certificates_and_no_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
