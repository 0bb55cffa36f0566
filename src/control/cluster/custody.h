/* What a worker does around an operation's work: it fetches what the work needs from the archive,
 * stores what comes to rest, and hands back what should be elsewhere. On a single host, all of
 * these do nothing.
 *
 * The stored copy stops being current, durably, before a guest runs or its folder changes. So a
 * fetch never replaces anything newer, and a folder may be removed while its copy is current. */
#pragma once

#include "control/task.h"

/* Inside the transaction that begins it, or ends it: whether the operation is this worker's. */
int custody_claim(struct control *control, const struct operation *operation,
                  int64_t *ret_generation, struct error *error);
int custody_holds(const struct task *task, struct error *error);

int custody_load(struct task *task, struct error *error);

/* Whether all that there is of the sandbox is in the archive. */
bool custody_is_elsewhere(const struct task *task);

/* Returns whether the sandbox is handed back, and the work left for another worker. */
int custody_decline(struct task *task, enum lifecycle_work work, struct error *error);

/* Before the work, and after it if the sandbox is to be in `state`. Both can be run again. */
int custody_prepare(struct task *task, enum lifecycle_work work, struct error *error);
int custody_store(struct task *task, enum sandbox_state state, struct error *error);

int custody_fetch_release(struct task *task, struct error *error);
int custody_store_snapshot(struct task *task, struct error *error);

/* The inspection of a sandbox at rest: stores it, or hands it back from a draining worker. */
int custody_inspect(struct task *task, struct error *error);

/* Inside the transaction that ends an attempt, after all else. */
int custody_save(struct task *task, struct error *error);
