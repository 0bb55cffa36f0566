/* The queue is the store's table of operations. One thread takes each operation that is due and
 * first in its sandbox's line, and starts a thread to carry it out. An operation that need not wait
 * is begun by the transaction that adds it, and never passes through that thread. */
#include "base/memory.h"
#include "base/text.h"
#include "control/internal.h"

/* Operations that end a VM have as many again, so that slow boots cannot hold them up. */
#define WORKERS_MAX 32

struct job {
    struct control *control;
    struct operation operation;
};

int queue_add(struct control *control, struct operation *operation, struct error *error) {
    operation->id = operation_id_generate();
    operation->state = OPERATION_QUEUED;
    operation->created_at = operation->updated_at = clock_wall();
    TRY(store_add_operation(control->store, operation, error));
    return operation->kind == OPERATION_INSPECT
               ? 0
               : store_add_event(control->store, &operation->id, error);
}

/* One that is still queued will see whatever has happened since. */
int queue_add_inspection(struct control *control, const struct sandbox_id *id,
                         struct error *error) {
    struct operation operation = {.kind = OPERATION_INSPECT, .sandbox = *id, .cause = CAUSE_WATCH};
    if (TRY(store_count_queued_operations(control->store, id, OPERATION_INSPECT, error)) > 0)
        return 0;
    return queue_add(control, &operation, error);
}

void queue_notify(struct control *control, const struct sandbox_id *id) {
    chore_poke(&control->dispatcher);
    control_announce(control, id);
}

static unsigned count_workers(struct control *control) {
    LOCK_SCOPE(&control->lock);
    return control->workers;
}

/* False if there are `most` already, or the server is not taking up operations. */
static bool add_worker(struct control *control, unsigned most) {
    LOCK_SCOPE(&control->lock);
    bool added = control->phase == CONTROL_READY && control->workers < most;
    control->workers += added;
    return added;
}

/* All under the lock, since the last worker's end lets `control` be freed. */
static void remove_worker(struct control *control, bool poke) {
    LOCK_SCOPE(&control->lock);
    control->workers--;
    if (poke)
        chore_poke(&control->dispatcher);
    pthread_cond_broadcast(&control->worker_ended);
}

static void *work(void *argument) {
    AUTO_FREE struct job *job = argument;
    operation_execute(job->control, &job->operation);
    remove_worker(job->control, true);
    return NULL;
}

/* After add_worker(). Returns whether the worker is now at work, or else must be removed. */
static int start(struct control *control, const struct operation *operation,
                 struct transaction *transaction, struct error *error) {
    AUTO_FREE struct job *job = NEW(struct job);
    *job = (struct job){control, *operation};
    if (!TRY(operation_begin(control, &job->operation, transaction, error)))
        return 0;

    struct job *started = TAKE_POINTER(job);
    if (thread_start(work, started, NULL, NULL) < 0)
        work(started);
    return 1;
}

int queue_commit(struct control *control, struct transaction *transaction,
                 const struct operation *operation, struct error *error) {
    struct operation next;
    int64_t due = 0;
    if (!TRY(store_next_operation(control->store, false, &next, &due, error)) ||
        !text_equal(next.id.text, operation->id.text) || !add_worker(control, WORKERS_MAX)) {
        TRY(transaction_commit(transaction, error));
        queue_notify(control, &operation->sandbox);
        return 0;
    }

    int started = start(control, operation, transaction, error);
    if (started <= 0)
        remove_worker(control, true);
    return MIN(started, 0);
}

static int dispatch(struct control *control, const struct operation *operation,
                    struct error *error) {
    /* Berth's own are queued lazily, and a power cut must not leave their work without a record. */
    bool lazy = operation->cause == CAUSE_REQUEST || operation->kind == OPERATION_INSPECT;
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, lazy ? STORE_LAZY : STORE_DURABLE, &transaction, error));
    return start(control, operation, &transaction, error);
}

int queue_run(struct control *control, struct deadline *ret_next, struct error *error) {
    unsigned busy = count_workers(control);
    bool only_endings = busy >= WORKERS_MAX;
    struct operation next;
    int64_t due = 0;

    *ret_next = DEADLINE_NEVER;
    if (control->phase != CONTROL_READY || busy >= 2 * WORKERS_MAX ||
        !TRY(store_next_operation(control->store, only_endings, &next, &due, error)))
        return 0;

    int64_t wait = due - clock_wall();
    *ret_next = deadline_in(MAX(wait, 0));
    if (wait > 0 || !add_worker(control, only_endings ? 2 * WORKERS_MAX : WORKERS_MAX))
        return 0;

    /* A poke would cut short the rest that follows a failure. */
    int started = dispatch(control, &next, error);
    if (started <= 0)
        remove_worker(control, false);
    return MIN(started, 0);
}

void queue_stop(struct control *control) {
    chore_stop(&control->dispatcher);

    /* Each step of an operation has a deadline of its own. */
    LOCK_SCOPE(&control->lock);
    while (control->workers > 0)
        condition_wait(&control->worker_ended, &control->lock, DEADLINE_NEVER);
}
