#include "secret/cluster_identity.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/random.h"
#include "secret/openssl.h"

#define AUTHORITY_NAME "Berth cluster"

DEFINE_AUTO_POINTER(EVP_PKEY, EVP_PKEY_free)
DEFINE_AUTO_POINTER(X509, X509_free)
DEFINE_AUTO_POINTER(X509_EXTENSION, X509_EXTENSION_free)

static EVP_PKEY *key_from(const struct key *seed) {
    EVP_PKEY *key =
        EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed->bytes, sizeof seed->bytes);
    require(key != NULL);
    return key;
}

static void set_name(X509_NAME *name, const char *text) {
    require(X509_NAME_add_entry_by_NID(name, NID_commonName, V_ASN1_UTF8STRING,
                                       (const uint8_t *)text, -1, -1, 0));
}

static void add_extension(X509 *certificate, int type, const char *value) {
    AUTO(X509_EXTENSION_free) X509_EXTENSION *extension =
        X509V3_EXT_nconf_nid(NULL, NULL, type, value);
    require(extension && X509_add_ext(certificate, extension, -1));
}

/* Without a `usage`, it is the authority's own. */
static X509 *certify(EVP_PKEY *authority, const char *name, EVP_PKEY *key, const char *usage) {
    uint64_t serial = 0;
    random_fill(&serial, sizeof serial);

    X509 *made = X509_new();
    require(made && X509_set_version(made, X509_VERSION_3) && X509_set_pubkey(made, key) &&
            ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1) &&
            ASN1_TIME_set(X509_getm_notBefore(made), 0) &&
            ASN1_TIME_set_string_X509(X509_getm_notAfter(made), "99991231235959Z"));
    set_name(X509_get_subject_name(made), name);
    set_name(X509_get_issuer_name(made), AUTHORITY_NAME);

    add_extension(made, NID_basic_constraints, usage ? "critical,CA:FALSE" : "critical,CA:TRUE");
    add_extension(made, NID_key_usage, usage ? "digitalSignature" : "keyCertSign");
    if (usage)
        add_extension(made, NID_ext_key_usage, usage);
    require(X509_sign(made, authority, NULL) > 0);
    return made;
}

/* A replica's certificate is good only for connecting, and a worker's only for listening. */
static SSL_CTX *settings_for(const struct key *installation, const char *name, bool listens) {
    AUTO(key_clear) struct key seed = key_derive(installation, "cluster authority");
    AUTO(EVP_PKEY_free) EVP_PKEY *authority = key_from(&seed);
    AUTO(X509_free) X509 *root = certify(authority, AUTHORITY_NAME, authority, NULL);

    random_fill(seed.bytes, sizeof seed.bytes);
    AUTO(EVP_PKEY_free) EVP_PKEY *key = key_from(&seed);
    AUTO(X509_free) X509 *own =
        certify(authority, name, key, listens ? "serverAuth" : "clientAuth");

    SSL_CTX *settings = SSL_CTX_new(listens ? TLS_server_method() : TLS_client_method());
    require(settings && SSL_CTX_set_min_proto_version(settings, TLS1_3_VERSION) &&
            SSL_CTX_use_certificate(settings, own) && SSL_CTX_use_PrivateKey(settings, key) &&
            X509_STORE_add_cert(SSL_CTX_get_cert_store(settings), root) &&
            SSL_CTX_set_num_tickets(settings, 0));
    SSL_CTX_set_mode(settings, SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_verify(settings, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    return settings;
}

struct tls_context *cluster_identity_of_worker(const struct key *key, const char *node_id) {
    SSL_CTX *settings = settings_for(key, node_id, true);
    require(X509_VERIFY_PARAM_set1_host(SSL_CTX_get0_param(settings), CLUSTER_REPLICA_NAME, 0));
    return tls_context_new(settings);
}

struct tls_context *cluster_identity_of_replica(const struct key *key) {
    return tls_context_new(settings_for(key, CLUSTER_REPLICA_NAME, false));
}
