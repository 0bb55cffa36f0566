#include "gateway/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "base/thread.h"
#include "gateway/sessions.h"
#include "gateway/trust.h"

#define CIPHERS_FASTEST_FIRST \
    "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256"
#define READ_AHEAD (34 * KIB) /* two whole records */

static SSL_CTX *guest_context;
static SSL_CTX *origin_context;

int tls_error(struct error *error, enum error_code code, const char *what) {
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    return error_set(error, code, "%s: %s", what, reason ?: "the connection was closed");
}

int tls_handshake_error(const SSL *tls, struct error *error) {
    long verdict = SSL_get_verify_result(tls);
    if (verdict == X509_V_OK)
        return tls_error(error, ERROR_UNAVAILABLE, "the TLS handshake failed");

    ERR_clear_error();
    return error_set(error, ERROR_UNAVAILABLE, "its certificate cannot be verified: %s",
                     X509_verify_cert_error_string(verdict));
}

/* The guest can neither resume nor renegotiate, so a connection has the name that its hello gave.
 */
static SSL_CTX *context_new(const SSL_METHOD *method) {
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context)
        return NULL;

    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_ciphersuites(context, CIPHERS_FASTEST_FIRST);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET |
                                     SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, READ_AHEAD);
    return context;
}

static void make_origin_context(void) {
    origin_context = context_new(TLS_client_method());
    if (!origin_context)
        return;

    sessions_collect(origin_context);
    SSL_CTX_set_verify(origin_context, SSL_VERIFY_PEER, NULL);
    X509_VERIFY_PARAM_set_hostflags(SSL_CTX_get0_param(origin_context),
                                    X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS |
                                        X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    if (!trust_load(SSL_CTX_get_cert_store(origin_context)))
        SSL_CTX_free(TAKE_POINTER(origin_context));
}

int tls_new_for_origin(const struct host_name *name, const struct protocols *offer, SSL **ret_tls,
                       struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_origin_context);

    AUTO(SSL_free) SSL *tls = SSL_new(origin_context);
    if (!tls || !SSL_set_tlsext_host_name(tls, name->text) || !SSL_set1_host(tls, name->text) ||
        SSL_set_alpn_protos(tls, offer->bytes, (unsigned)offer->length) != 0)
        return tls_error(error, ERROR_INTERNAL, "cannot set up TLS");

    SSL_set_connect_state(tls);
    *ret_tls = TAKE_POINTER(tls);
    return 0;
}

static int on_protocols(SSL *tls, const unsigned char **ret_name, unsigned char *ret_length,
                        const unsigned char *offer __attribute__((unused)),
                        unsigned offer_length __attribute__((unused)),
                        void *argument __attribute__((unused))) {
    const struct protocols *choice = SSL_get_app_data(tls);
    if (choice->length == 0)
        return SSL_TLSEXT_ERR_NOACK;

    *ret_length = choice->bytes[0];
    *ret_name = choice->bytes + 1;
    return SSL_TLSEXT_ERR_OK;
}

static void make_guest_context(void) {
    guest_context = context_new(TLS_server_method());
    if (guest_context)
        SSL_CTX_set_alpn_select_cb(guest_context, on_protocols, NULL);
}

int tls_new_for_guest(struct issuer *issuer, const struct host_name *name,
                      const struct protocols *choice, SSL **ret_tls, struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_guest_context);

    AUTO(SSL_free) SSL *tls = SSL_new(guest_context);
    if (!tls || !SSL_set_app_data(tls, (void *)choice))
        return tls_error(error, ERROR_INTERNAL, "cannot set up TLS");
    TRY(issuer_certify(issuer, name, tls, error));

    SSL_set_accept_state(tls);
    *ret_tls = TAKE_POINTER(tls);
    return 0;
}

struct protocols tls_agreed_protocol(const SSL *tls) {
    const unsigned char *name = NULL;
    unsigned length = 0;
    SSL_get0_alpn_selected(tls, &name, &length);

    struct protocols agreed = {0};
    protocols_add(&agreed, name, length);
    return agreed;
}
