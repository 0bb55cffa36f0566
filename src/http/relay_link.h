/* The relay's connections, and the pool in which they wait for the next request. */
#pragma once

#include "http/relay.h"
#include "http/tls_stream.h"

struct relay_link {
    int socket;
    struct tls_stream stream;

    /* Private. */
    char *destination;
    struct deadline expires;
    struct relay_link *next;
};

/* One from the upstream's pool, or else a new one. Any failure is ERROR_UNAVAILABLE. */
int relay_link_open(const struct http_upstream *upstream, struct relay_link **ret_link,
                    struct error *error);

/* Takes over a link that is between two requests. `pool` may be NULL. */
void relay_link_keep(struct relay_pool *pool, struct relay_link *link);

void relay_link_free(struct relay_link *link);
DEFINE_AUTO_POINTER(struct relay_link, relay_link_free)
