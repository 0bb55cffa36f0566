/* The queue is the store's table of operations. One thread takes each operation that is due and
 * first in its sandbox's line, and starts a thread to carry it out. */
#include "base/log.h"
#include "base/memory.h"
#include "control/internal.h"

/* Operations that end a VM have as many again, so that slow boots cannot hold them up. */
#define WORKERS_MAX 32

#define HOUSEKEEPING_INTERVAL (10 * MINUTE)
#define OPERATION_RETENTION (7 * DAY)

struct job {
    struct control *control;
    struct operation operation;
};

int queue_add(struct control *control, const struct sandbox_id *id, enum operation_kind kind,
              struct operation *ret_operation, struct error *error) {
    int64_t now = clock_wall();
    *ret_operation = (struct operation){
        .id = operation_id_generate(),
        .kind = kind,
        .sandbox = *id,
        .state = OPERATION_QUEUED,
        .created_at = now,
        .updated_at = now,
    };
    return store_add_operation(control->store, ret_operation, error);
}

static void change_workers(struct control *control, int difference) {
    LOCK_SCOPE(&control->lock);
    control->workers += (unsigned)difference;
    control->queue_generation++;
    pthread_cond_broadcast(&control->queue_changed);
}

void queue_notify(struct control *control) {
    change_workers(control, 0);
}

static void *work(void *argument) {
    struct job *job = argument;
    struct control *control = job->control;
    operation_execute(control, &job->operation);
    free(job);
    change_workers(control, -1);
    return NULL;
}

/* Returns 0 if nothing is due, with *ret_wait lowered to the time until something is. */
static int dispatch_one(struct control *control, bool only_endings, int64_t *ret_wait,
                        struct error *error) {
    AUTO_FREE struct job *job = NEW(struct job);
    job->control = control;
    int64_t due = 0;
    if (!TRY(store_next_operation(control->store, only_endings, &job->operation, &due, error)))
        return 0;
    if (due > clock_wall()) {
        *ret_wait = MIN(*ret_wait, due - clock_wall());
        return 0;
    }

    TRY(operation_begin(control, &job->operation, error));
    change_workers(control, +1);
    struct job *started = TAKE_POINTER(job);
    if (thread_start(work, started, NULL, NULL) < 0)
        work(started);
    return 1;
}

static unsigned count_workers(struct control *control, uint64_t *ret_generation) {
    LOCK_SCOPE(&control->lock);
    *ret_generation = control->queue_generation;
    return control->workers;
}

static void await_change(struct control *control, uint64_t generation, struct deadline deadline) {
    LOCK_SCOPE(&control->lock);
    while (control->queue_generation == generation && control->phase == CONTROL_READY &&
           condition_wait(&control->queue_changed, &control->lock, deadline)) {
    }
}

static void *dispatch(void *argument) {
    struct control *control = argument;
    struct deadline housekeeping = deadline_in(0);
    while (control->phase == CONTROL_READY) {
        struct error error;
        if (deadline_passed(housekeeping)) {
            housekeeping = deadline_in(HOUSEKEEPING_INTERVAL);
            if (store_expire(control->store, clock_wall() - OPERATION_RETENTION, &error) < 0)
                log_warning("expired records were not removed: %s", error.message);
        }

        uint64_t generation = 0;
        int64_t wait = deadline_left(housekeeping);
        unsigned busy = count_workers(control, &generation);
        int result =
            busy < 2 * WORKERS_MAX ? dispatch_one(control, busy >= WORKERS_MAX, &wait, &error) : 0;
        if (result < 0)
            log_error("cannot start an operation: %s", error.message);
        if (result <= 0)
            await_change(control, generation, deadline_in(result < 0 ? SECOND : wait));
    }
    return NULL;
}

int queue_start(struct control *control, struct error *error) {
    TRY(thread_start(dispatch, control, &control->dispatcher, error));
    control->dispatching = true;
    return 0;
}

void queue_stop(struct control *control) {
    queue_notify(control);
    if (TAKE(control->dispatching, false))
        pthread_join(control->dispatcher, NULL);

    /* Each step of an operation has a deadline of its own. */
    LOCK_SCOPE(&control->lock);
    while (control->workers > 0)
        condition_wait(&control->queue_changed, &control->lock, DEADLINE_NEVER);
}
