/* What the APIs may ask about lifetimes, which model/lifetime.h explains. The rules of control.h
 * apply. Durations are from 0 to LIFETIME_MAX, and a change is durable when its call returns. */
#pragma once

#include "control/control.h"

enum deadline_move {
    DEADLINE_SET,      /* a sandbox that has no lifetime gets one that deletes it */
    DEADLINE_REPLACE,  /* one that has none stays without */
    DEADLINE_POSTPONE, /* likewise, and a later deadline stays too */
};

/* To `duration` from now. Fails with sandbox_not_running() unless the sandbox runs. */
int control_move_deadline(struct control *control, const struct sandbox_id *id,
                          enum deadline_move move, int64_t duration, struct error *error);

/* 0 is for ever. For a sandbox that is at rest, it counts from now. */
int control_set_retention(struct control *control, const struct sandbox_id *id, int64_t retention,
                          struct error *error);

/* As control_fork(), but the children end after `duration`, which is not 0. They are then deleted,
 * unless their parent's lifetime has another action. */
int control_fork_for(struct control *control, const struct sandbox_id *id, int64_t count,
                     int64_t duration, const struct idempotency *idempotency,
                     struct operation *ret_operation, struct error *error);
