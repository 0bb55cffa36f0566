/* An operation that is being carried out. execute.c decides, work.c and settle.c deal with the node
 * and change only what is here, and outcome.c writes the result to the store. */
#pragma once

#include "control/internal.h"
#include "model/placement.h"

struct task {
    struct control *control;
    struct operation *operation;
    struct sandbox sandbox;       /* SANDBOX_DELETED if it is no longer on record */
    bool changed;                 /* whether the sandbox must be written back */
    struct sandbox_change change; /* an update's */
    struct snapshot snapshot;     /* the operation's, if it names one */

    /* For cluster/custody.h */
    int64_t generation;
    struct placement placement;
    bool placement_changed;
    bool handed_back;
    char volume_items[VOLUME_MOUNTS_MAX][STORED_ITEM_SIZE]; /* the copies that it has stored */
};

/* For one that has only its control and its operation. */
int task_load(struct task *task, struct error *error);
void task_clear(struct task *task);
DEFINE_AUTO_VALUE(struct task, task_clear)

static inline bool operation_takes_snapshot(const struct operation *operation) {
    return operation->kind == OPERATION_SNAPSHOT || operation->kind == OPERATION_CHECKPOINT ||
           operation->kind == OPERATION_FORK;
}

/* ---- work.c ---- */

/* Inside the transaction that begins it: puts in the sandbox what the work needs on record first.
 */
void task_prepare(struct task *task);

/* If the host lacks the memory for it, has unused sandboxes suspended and tries again. */
int task_work(struct task *task, enum lifecycle_work work, struct error *error);

/* The work of an inspection. */
int task_inspect(struct task *task, struct error *error);

/* ---- settle.c ---- */

/* Returns 1 if the sandbox still has a sound VM, and otherwise records its loss. */
int sandbox_inspect(struct control *control, struct sandbox *sandbox, struct error *error);

/* After an operation's work has failed: puts the sandbox back as it was if that can be done. Fails
 * if the host cannot tell just now; a loss is recorded only once the VM is known to be gone. */
int sandbox_settle(struct control *control, const struct operation *operation,
                   struct sandbox *sandbox);

void sandbox_give_up(const struct operation *operation, struct sandbox *sandbox);

/* ---- lifetimes.c ---- */

/* For a fork that has succeeded. */
struct lifetime task_child_lifetime(const struct task *task);

/* Inside the transaction that ends an operation that has succeeded: starts or stops the count. */
int task_conclude_lifetime(const struct task *task, struct error *error);

/* ---- outcome.c: both inside a transaction ---- */

/* Writes the operation, its event, and the sandbox if it has changed. */
int task_save(struct task *task, int64_t not_before, struct error *error);

/* For one that has ended, after that: writes all else that follows from it. */
int task_conclude(struct task *task, struct error *error);
