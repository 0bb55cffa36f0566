/* Change tracking: which files of a sandbox have changed lately.
 *
 * The agent keeps the only record, so it lasts as the guest's memory does, and is the guest's own
 * account. Each call counts as access. `call` starts as CALL_ON(-1), and the answer is in
 * call->reply.changes, with its paths checked for their form. */
#pragma once

#include "control/control.h"
#include "model/tracking.h"

/* Returns once every folder is watched. NULL stops it. */
int control_track_changes(struct control *control, const struct sandbox_id *id,
                          const struct tracking *tracking, struct call *call, struct error *error);

/* A place among the changes. Zeroed, it is the start. */
struct change_cursor {
    uint64_t epoch;
    uint64_t number;
    uint64_t generation; /* of the sandbox */
};

/* The changes since a time on the wall clock, which may be 0, and after the cursor, which is then
 * moved past them. A cursor from before a rollback, or from another run of the tracker, gives all
 * that is kept, with `overflowed`. */
int control_list_changes(struct control *control, const struct sandbox_id *id, int64_t since,
                         struct change_cursor *cursor, struct call *call, struct error *error);
