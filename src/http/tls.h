/* What one side of TLS connections shows and trusts. Any number of threads may use a context. */
#pragma once

#include "base/error.h"

struct tls_context;
struct ssl_ctx_st;

struct tls_files {
    const char *certificate_path; /* a chain in PEM, the server's own certificate first */
    const char *key_path;         /* in PEM; may be the same file */
    void (*complain)(const struct error *reason); /* may be NULL */
};

/* For a listener that anyone may connect to, with TLS 1.2 or later.
 * When the files change, later connections get the new pair; while that is unusable they
 * get the old one, and `complain` is told why, once. */
int tls_context_from_files(const struct tls_files *files, struct tls_context **ret_context,
                           struct error *error);

/* Keeps the public key of such a context in a PEM file that anyone may read, always before it is
 * first used. `directory` must stay open, and `name` is a constant. */
int tls_context_publish_key(struct tls_context *context, int directory, const char *name,
                            struct error *error);

/* Takes over an OpenSSL context whose certificates and checks are set. */
struct tls_context *tls_context_new(struct ssl_ctx_st *settings);

/* Only once the servers and relays that use it have ended. */
void tls_context_free(struct tls_context *context);
DEFINE_AUTO_POINTER(struct tls_context, tls_context_free)
