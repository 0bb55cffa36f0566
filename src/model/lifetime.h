/* A lifetime: a deadline that no use puts off, beside the idle policy.
 *
 * It counts from when the sandbox begins to run. It stops once the sandbox is paused, suspended or
 * stopped on purpose, and begins afresh when that runs again. It does not stop for what nobody
 * asked for: a suspension to make room, or the loss of the VM.
 *
 * A sandbox that has one is meant to go by itself, so it is not kept if its create fails. */
#pragma once

#include "model/idle.h"

#define LIFETIME_MAX IDLE_TIMEOUT_MAX

/* A later run that is given no duration gets the first one's, or this if that is more. */
#define LIFETIME_RENEWAL_MIN (5 * MINUTE)

/* Zeroed, there is none. A request gives the first three. */
struct lifetime {
    enum idle_action action; /* at the deadline: IDLE_SUSPEND, IDLE_STOP or IDLE_DELETE */
    int64_t duration;        /* of the first run */
    int64_t retention;       /* it is deleted after so long at rest; 0 for never */

    /* On the wall clock. At least one is 0. */
    int64_t ends_at;
    int64_t rests_since;
};

static inline bool lifetime_exists(const struct lifetime *lifetime) {
    return lifetime->action != IDLE_NOTHING || lifetime->retention > 0;
}

/* Starts the count, from which a lifetime that has only a retention gets no deadline. */
void lifetime_run(struct lifetime *lifetime, int64_t duration, int64_t now);
void lifetime_renew(struct lifetime *lifetime, int64_t now);

/* Stops the count. The time at rest goes on, if it had begun. */
void lifetime_rest(struct lifetime *lifetime, int64_t now);

/* When it is deleted for having rested too long; IDLE_NEVER if it will not be. */
int64_t lifetime_retained_until(const struct lifetime *lifetime);

/* That, or the deadline. */
int64_t lifetime_next_deadline(const struct lifetime *lifetime);

enum idle_action lifetime_due_action(const struct lifetime *lifetime, int64_t now);
