/* What the files of this folder share. */
#pragma once

#include <sys/queue.h>

#include "base/thread.h"
#include "control/control.h"
#include "node/node.h"
#include "store/store.h"

/* A thread's interest in one sandbox. */
struct subscription {
    LIST_ENTRY(subscription) links;
    struct control *control;
    struct sandbox_id sandbox;
    struct session_id session; /* if it is an attachment's */
    int event;
};

struct control {
    struct store *store;
    struct node *node;
    struct control_settings settings;
    struct digest cursor_key;
    _Atomic enum control_phase phase;

    pthread_mutex_t lock; /* guards the rest; never held while calling the store or the node */
    LIST_HEAD(, subscription) subscriptions;
    pthread_cond_t queue_changed;
    uint64_t queue_generation;
    unsigned workers;
    bool dispatching;
    pthread_t dispatcher;
};

/* ---- changes.c: waiting for a sandbox, or one of its operations, to change ---- */

/* Subscribe first and read the store afterwards, so that no change is missed. The subscription
 * starts zeroed, and must not move. */
int subscription_begin(struct control *control, const struct sandbox_id *id,
                       struct subscription *subscription, struct error *error);
void subscription_end(struct subscription *subscription);
DEFINE_AUTO_VALUE(struct subscription, subscription_end)

/* Returns once there has been a change since the last call. ERROR_DISCONNECTED if the server is
 * draining, or the peer of `client_socket`, which may be -1, has hung up. */
int subscription_wait(struct subscription *subscription, int client_socket,
                      struct deadline deadline, struct error *error);

/* NULL wakes everyone. */
void control_announce(struct control *control, const struct sandbox_id *id);

/* ---- queue.c ---- */

/* Inside a transaction. Call queue_notify() after the commit. */
int queue_add(struct control *control, const struct sandbox_id *id, enum operation_kind kind,
              struct operation *ret_operation, struct error *error);
void queue_notify(struct control *control);

int queue_start(struct control *control, struct error *error);
void queue_stop(struct control *control);

/* ---- execute.c ---- */

/* Marks a queued operation as running, and its sandbox as in transit. */
int operation_begin(struct control *control, struct operation *operation, struct error *error);

/* Does the work of an operation that has begun, and records how it went. */
void operation_execute(struct control *control, struct operation *operation);

/* ---- settle.c: these change the record in memory, for the caller to commit ---- */

/* Returns 1 if the sandbox still has a sound VM, and otherwise records its loss. */
int sandbox_inspect(struct control *control, struct sandbox *sandbox, struct error *error);

/* After an operation's work has failed: puts the sandbox back as it was if that can be done. Fails
 * if the host cannot tell just now; a loss is recorded only once the VM is known to be gone. */
int sandbox_settle(struct control *control, const struct operation *operation,
                   struct sandbox *sandbox);

void sandbox_give_up(const struct operation *operation, struct sandbox *sandbox);

/* ---- receipts.c: idempotency keys ---- */

struct claim {
    struct digest key;
    struct digest request;
};

/* A chain of hashes over the parts of a request, so that no two requests read alike. Starts zeroed.
 */
struct fingerprint {
    struct digest digest;
};
void fingerprint_add(struct fingerprint *fingerprint, const char *text);
void fingerprint_add_list(struct fingerprint *fingerprint, const struct text_list *list);
void fingerprint_add_number(struct fingerprint *fingerprint, int64_t number);

struct claim claim_for(const struct idempotency *idempotency, const struct fingerprint *request);

/* Both inside a transaction. The first returns 1, and the id that was answered, for a replay. */
int claim_look_up(struct control *control, const struct claim *claim, char ret_id[ID_TEXT_SIZE],
                  struct error *error);
int claim_record(struct control *control, const struct claim *claim, const char *id,
                 struct error *error);

/* ---- processes.c ---- */

#define READY_PATIENCE (45 * SECOND)

/* Reads the sandbox's record, once it runs. Fails at once unless it is on its way to running. */
int await_running(struct subscription *subscription, struct sandbox *sandbox,
                  struct deadline deadline, struct error *error);

/* Puts a request to a sandbox's agent, once the sandbox runs. `call` stays connected. */
int agent_ask(struct subscription *subscription, const struct message *request, struct call *call,
              struct error *error);
