/* Ends TLS on loopback in front of a plain server, for one connection at a time. */
#pragma once

#include <openssl/ssl.h>
#include <pthread.h>

#include "base/macros.h"

struct tls_front {
    char *url;
    char *certificate_path; /* self-signed */

    const char *origin;
    SSL_CTX *context;
    int certificate;
    int listener;
    pthread_t thread;
};

/* `origin` is "http://127.0.0.1:PORT". */
struct tls_front *tls_front_start(const char *origin);

/* Waits for the client to have closed its connection. */
void tls_front_free(struct tls_front *front);
DEFINE_AUTO_POINTER(struct tls_front, tls_front_free)
