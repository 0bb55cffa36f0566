/* What one side of TLS connections shows and trusts. Any number of threads may use a context. */
#pragma once

#include "base/error.h"

struct tls_context;
struct ssl_ctx_st;

/* For a listener that anyone may connect to, with TLS 1.2 or later. Both files are in PEM, and may
 * be the same. When they change, later connections get the new pair; while that is unusable they
 * get the old one, and `complain` is told why, once. */
int tls_context_from_files(const char *certificate_path, const char *key_path,
                           void (*complain)(const struct error *reason),
                           struct tls_context **ret_context, struct error *error);

/* Takes over an OpenSSL context whose certificates and checks are set. */
struct tls_context *tls_context_new(struct ssl_ctx_st *settings);

/* Only once the servers and relays that use it have ended. */
void tls_context_free(struct tls_context *context);
DEFINE_AUTO_POINTER(struct tls_context, tls_context_free)
