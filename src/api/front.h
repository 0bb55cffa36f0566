/* Both APIs as they appear at one site. A server has its own. A worker also has one for each
 * description that replicas give of theirs, of which a cluster normally has one. */
#pragma once

#include <pthread.h>

#include "api/e2b/e2b.h"
#include "api/space/space.h"

#define FRONTS_MAX 64

struct front {
    struct site site;
    struct space *space;
    struct e2b e2b;

    /* Private. */
    char *description;
    struct front *next;
};

/* Any thread may use it. */
struct fronts {
    struct control *control;
    bool e2b_closed_network;

    /* Private. */
    pthread_mutex_t lock;
    struct front *all;
    size_t count;
};

/* The fronts last until fronts_clear(). */
int fronts_add_own(struct fronts *fronts, const char *public_url, const char *port_domain,
                   struct front **ret_front, struct error *error);
int fronts_find(struct fronts *fronts, const char *description, struct front **ret_front,
                struct error *error);
void fronts_clear(struct fronts *fronts);

void front_serve(struct front *front, enum plane plane, struct http_exchange *exchange);
