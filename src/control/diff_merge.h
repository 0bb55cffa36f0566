/* Turns two guests' differences from their template into the differences between the two.
 *
 * A path that only one of them lists is as in the template in the other. One that both list differs
 * if its fingerprints do. Both lists come in pieces and in order, from guests that may lie, stall
 * or go on for ever. */
#pragma once

#include "control/diff.h"

/* Bounds the work for one page, whatever the time: a busy guest takes 50 ms over each request. */
#define MERGE_REQUESTS_MAX 4096

struct diff_source {
    /* *ret_reply is valid until the next call. NULL stands for the template itself. */
    int (*ask)(void *context, const struct message *request,
               const struct wire_differences **ret_reply, struct error *error);
    void *context;
};

struct diff_merge {
    struct diff_source older;
    struct diff_source newer;
    const char *after;
    size_t limit;
    struct deadline enough;  /* from then on a short page will do, if it has got anywhere */
    struct deadline give_up; /* ERROR_UNAVAILABLE, as is a reply that breaks the order */
};

/* `ret_page` starts zeroed, and needs clearing whether or not this succeeds. */
int diff_merge(const struct diff_merge *merge, struct diff_page *ret_page, struct error *error);
