/* A lifetime: a deadline that no use puts off, beside the idle policy.
 *
 * It counts from when the sandbox begins to run. It stops once the sandbox is suspended or stopped
 * on purpose, and begins afresh when that runs again. It does not stop for what nobody asked for: a
 * suspension to make room, or the loss of the VM. */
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

    /* On the wall clock. One of them is 0. */
    int64_t ends_at;
    int64_t rests_since;
};
