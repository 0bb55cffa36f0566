/* TLS towards the guest and towards origins. Nothing is loaded until a connection needs it. */
#pragma once

#include <openssl/ssl.h>

#include "gateway/hello.h"
#include "gateway/issuer.h"

DEFINE_AUTO_POINTER(SSL, SSL_free)

/* A client whose handshake succeeds only with a certificate for `name` that the host trusts. */
int tls_new_for_origin(const struct host_name *name, const struct protocols *offer, SSL **ret_tls,
                       struct error *error);

/* A server that passes for `name`. It agrees to the one protocol in `choice`, if there is one, and
 * that must last through the handshake. */
int tls_new_for_guest(struct issuer *issuer, const struct host_name *name,
                      const struct protocols *choice, SSL **ret_tls, struct error *error);

/* What a finished handshake agreed on: one protocol, or none. */
struct protocols tls_agreed_protocol(const SSL *tls);

/* Both empty OpenSSL's queue of errors into `error`, and return its result. */
int tls_error(struct error *error, enum error_code code, const char *what);
int tls_handshake_error(const SSL *tls, struct error *error);
