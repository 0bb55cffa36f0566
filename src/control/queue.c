/* The queue is the store's table of operations. One thread takes each operation that is due and
 * first in its sandbox's line, and starts a thread to carry it out. */
#include "base/memory.h"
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

/* Returns how many there then are. */
static unsigned change_workers(struct control *control, int difference) {
    LOCK_SCOPE(&control->lock);
    control->workers += (unsigned)difference;

    /* Under the lock, since the last worker's end lets `control` be freed. */
    if (difference < 0) {
        chore_poke(&control->dispatcher);
        pthread_cond_broadcast(&control->worker_ended);
    }
    return control->workers;
}

static void *work(void *argument) {
    struct job *job = argument;
    struct control *control = job->control;
    operation_execute(control, &job->operation);
    free(job);
    change_workers(control, -1);
    return NULL;
}

int queue_run(struct control *control, struct deadline *ret_next, struct error *error) {
    AUTO_FREE struct job *job = NEW(struct job);
    job->control = control;
    unsigned busy = change_workers(control, 0);
    int64_t due = 0;

    *ret_next = DEADLINE_NEVER;
    if (busy >= 2 * WORKERS_MAX || !TRY(store_next_operation(control->store, busy >= WORKERS_MAX,
                                                             &job->operation, &due, error)))
        return 0;

    int64_t wait = due - clock_wall();
    *ret_next = deadline_in(MAX(wait, 0));
    if (wait > 0 || !TRY(operation_begin(control, &job->operation, error)))
        return 0;

    change_workers(control, +1);
    struct job *started = TAKE_POINTER(job);
    if (thread_start(work, started, NULL, NULL) < 0)
        work(started);
    return 0;
}

void queue_stop(struct control *control) {
    chore_stop(&control->dispatcher);

    /* Each step of an operation has a deadline of its own. */
    LOCK_SCOPE(&control->lock);
    while (control->workers > 0)
        condition_wait(&control->worker_ended, &control->lock, DEADLINE_NEVER);
}
