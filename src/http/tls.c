/* The files are read again when a connection comes, at most once in a while, and compared with what
 * was last seen. That also notices a link that was swapped, as Kubernetes and certbot do it. */
#include "http/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/crypto.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "http/pem.h"
#include "http/tls_stream.h"

#define RENEWAL_CHECK_INTERVAL SECOND

DEFINE_AUTO_POINTER(BIO, BIO_free)
DEFINE_AUTO_POINTER(EVP_PKEY, EVP_PKEY_free)
DEFINE_AUTO_POINTER(SSL_CTX, SSL_CTX_free)
DEFINE_AUTO_POINTER(X509, X509_free)

struct tls_context {
    char *certificate_path; /* NULL unless it is from files */
    char *key_path;
    void (*complain)(const struct error *reason);

    pthread_mutex_t lock; /* guards the rest */
    SSL_CTX *settings;
    struct digest loaded; /* of both files */
    struct digest complaint;
    struct deadline check_due;
    int published_in;
    const char *published_as; /* or NULL */
};

static void set_common_options(SSL_CTX *settings) {
    SSL_CTX_set_options(settings, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_mode(settings, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                   SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(settings, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_read_ahead(settings, 1);
}

struct tls_context *tls_context_new(SSL_CTX *settings) {
    struct tls_context *context = NEW(struct tls_context);
    pthread_mutex_init(&context->lock, NULL);
    context->settings = settings;
    if (settings)
        set_common_options(settings);
    return context;
}

static int use_chain(SSL_CTX *settings, const char *path, const struct buffer *pem,
                     struct error *error) {
    AUTO(BIO_free) BIO *input = BIO_new_mem_buf(buffer_text(pem), (int)pem->length);
    AUTO(X509_free) X509 *own = PEM_read_bio_X509(input, NULL, NULL, "");
    if (!own)
        return error_set(error, ERROR_INVALID, "%s holds no certificate in PEM", path);
    if (!SSL_CTX_use_certificate(settings, own))
        return error_set(error, ERROR_INVALID, "the certificate in %s cannot be used: %s", path,
                         tls_take_reason());

    for (;;) {
        AUTO(X509_free) X509 *issuer = PEM_read_bio_X509(input, NULL, NULL, "");
        if (!issuer && ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE)
            return 0;
        if (!issuer || !SSL_CTX_add1_chain_cert(settings, issuer))
            return error_set(error, ERROR_INVALID, "the chain in %s cannot be used: %s", path,
                             tls_take_reason());
    }
}

static int use_key(SSL_CTX *settings, const struct tls_context *context, const struct buffer *pem,
                   struct error *error) {
    AUTO(BIO_free) BIO *input = BIO_new_mem_buf(buffer_text(pem), (int)pem->length);
    AUTO(EVP_PKEY_free) EVP_PKEY *key = PEM_read_bio_PrivateKey(input, NULL, NULL, "");
    if (!key && strstr(buffer_text(pem), "ENCRYPTED"))
        return error_set(error, ERROR_INVALID,
                         "the key in %s has a passphrase; remove it with \"openssl pkey\"",
                         context->key_path);
    if (!key)
        return error_set(error, ERROR_INVALID, "%s holds no private key in PEM", context->key_path);
    if (!X509_check_private_key(SSL_CTX_get0_certificate(settings), key) ||
        !SSL_CTX_use_PrivateKey(settings, key))
        return error_set(error, ERROR_INVALID,
                         "the key in %s does not belong to the first certificate in %s",
                         context->key_path, context->certificate_path);
    return 0;
}

static int publish(const struct tls_context *context, struct error *error) {
    AUTO(BIO_free) BIO *pem = BIO_new(BIO_s_mem());
    if (!pem || !PEM_write_bio_PUBKEY(pem, SSL_CTX_get0_privatekey(context->settings)))
        return error_set(error, ERROR_INTERNAL, "cannot write a public key: %s", tls_take_reason());

    char *bytes = NULL;
    long length = BIO_get_mem_data(pem, &bytes);
    return file_replace(context->published_in, context->published_as, bytes, (size_t)length, 0644,
                        FILE_VOLATILE, error);
}

int tls_context_publish_key(struct tls_context *context, int directory, const char *name,
                            struct error *error) {
    LOCK_SCOPE(&context->lock);
    context->published_in = directory;
    context->published_as = name;
    return publish(context, error);
}

static void wipe(struct buffer *buffer) {
    if (buffer->data)
        explicit_bzero(buffer->data, buffer->length);
    buffer_clear(buffer);
}
DEFINE_AUTO_VALUE(struct buffer, wipe)

static int load(struct tls_context *context, struct error *error) {
    AUTO(wipe) struct buffer chain = {0};
    AUTO(wipe) struct buffer key = {0};
    context->check_due = deadline_in(RENEWAL_CHECK_INTERVAL);
    TRY(pem_read(context->certificate_path, &chain, error));
    TRY(pem_read(context->key_path, &key, error));

    struct digest of_chain = digest_of_text(buffer_text(&chain));
    struct digest of_both = digest_keyed(of_chain.text, buffer_text(&key), key.length);
    if (digest_equal(&of_both, &context->loaded))
        return 0;

    ERR_clear_error();
    AUTO(SSL_CTX_free) SSL_CTX *settings = SSL_CTX_new(TLS_server_method());
    if (!settings || !SSL_CTX_set_min_proto_version(settings, TLS1_2_VERSION) ||
        !SSL_CTX_set_cipher_list(settings, "ECDHE+AESGCM:ECDHE+CHACHA20"))
        return error_set(error, ERROR_INTERNAL, "cannot set TLS up: %s", tls_take_reason());
    set_common_options(settings);
    TRY(use_chain(settings, context->certificate_path, &chain, error));
    TRY(use_key(settings, context, &key, error));

    SSL_CTX_free(context->settings);
    context->settings = TAKE_POINTER(settings);
    context->loaded = of_both;
    return context->published_as ? publish(context, error) : 0;
}

int tls_context_from_files(const struct tls_files *files, struct tls_context **ret_context,
                           struct error *error) {
    AUTO(tls_context_free) struct tls_context *context = tls_context_new(NULL);
    context->certificate_path = text_duplicate(files->certificate_path);
    context->key_path = text_duplicate(files->key_path);
    context->complain = files->complain;

    int result = load(context, error);
    ERR_clear_error();
    TRY(result);
    *ret_context = TAKE_POINTER(context);
    return 0;
}

static void renew(struct tls_context *context) {
    struct error failure;
    if (load(context, &failure) >= 0) {
        context->complaint = (struct digest){0};
        return;
    }

    struct digest complaint = digest_of_text(failure.message);
    if (context->complain && !digest_equal(&complaint, &context->complaint))
        context->complain(&failure);
    context->complaint = complaint;
}

SSL *tls_context_new_session(struct tls_context *context) {
    LOCK_SCOPE(&context->lock);
    if (context->certificate_path && deadline_passed(context->check_due))
        renew(context);
    return SSL_new(context->settings);
}

void tls_context_free(struct tls_context *context) {
    if (!context)
        return;

    SSL_CTX_free(context->settings);
    free(context->certificate_path);
    free(context->key_path);
    free(context);
}
