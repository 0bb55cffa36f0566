/* The latest change to each file, oldest first, and never more than one reply can carry. No I/O.
 *
 * Changes are numbered from 1. So are losses, and a list that reaches back to one has overflowed.
 */
#pragma once

#include <sys/queue.h>

#include "wire/file_events.h"

/* A change's place in the order, and its time on the wall clock. */
struct moment {
    uint64_t number;
    uint64_t at;
};

struct change_set {
    uint64_t last;      /* the latest number */
    struct moment lost; /* the latest change that is not here; zeroed if there is none */

    /* Private. */
    void *by_name;
    TAILQ_HEAD(, change) in_order;
    size_t count;
    size_t size;
};

/* It must not move afterwards. */
void change_set_init(struct change_set *set);
void change_set_clear(struct change_set *set);

void change_set_add(struct change_set *set, size_t root, const char *name,
                    enum file_event_kind kind, uint64_t at);
void change_set_add_loss(struct change_set *set, uint64_t at);

/* Fills in the reply's `last`, `overflowed` and `changes`, for what has a higher number than `from`
 * and is no older. Returns the list, to be freed; it points into the set until that changes. */
struct wire_change *change_set_list(const struct change_set *set, struct moment from,
                                    struct wire_changes *reply);
