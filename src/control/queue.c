/* The queue is the store's table of operations. One thread takes each operation that is due and
 * first in its sandbox's line, and starts a thread to carry it out. An operation that need not wait
 * is begun by the transaction that adds it, and never passes through that thread. */
#include <stdatomic.h>

#include "base/memory.h"
#include "base/text.h"
#include "control/cluster/internal.h"
#include "store/cluster/queue.h"

/* Operations that end a VM have as many again, so that slow boots cannot hold them up. */
#define WORKERS_MAX 32

/* A create keeps a CPU busy, so more of them at once only make each slower and the whole dearer.
 * One that takes long is waiting for something, such as a template's first boot, and stops
 * counting. */
#define CREATES_PER_CPU 2
#define CREATE_COUNTS_FOR (2 * SECOND)

struct job {
    LIST_ENTRY(job) links;
    struct control *control;
    struct operation_id id;
    struct operation operation; /* its thread's own */
    int64_t generation;
    struct deadline counts_until; /* zero unless it is a create */
    bool holds_up_none;           /* when the dispatcher last looked, nothing else was queued */
};

int queue_add(struct control *control, struct operation *operation, struct error *error) {
    operation->id = operation_id_generate();
    operation->state = OPERATION_QUEUED;
    operation->created_at = operation->updated_at = clock_wall();
    TRY(control->cluster ? store_add_routed_operation(control->store, operation, error)
                         : store_add_operation(control->store, operation, error));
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
    notices_send_work(control, id);
    control_announce(control, id);
}

int queue_inspection(struct control *control, const struct sandbox_id *id, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin_on(control->store, STORE_LAZY, id->text, &transaction, error));
    TRY(queue_add_inspection(control, id, error));
    TRY(transaction_commit(&transaction, error));
    queue_notify(control, id);
    return 0;
}

unsigned queue_count_jobs(struct control *control) {
    LOCK_SCOPE(&control->lock);
    unsigned count = 0;
    const struct job *job = NULL;
    LIST_FOREACH(job, &control->jobs, links) {
        count++;
    }
    return count;
}

static bool has_job(struct control *control, const struct operation_id *id) {
    LOCK_SCOPE(&control->lock);
    const struct job *job = NULL;
    LIST_FOREACH(job, &control->jobs, links) {
        if (text_equal(job->id.text, id->text))
            return true;
    }
    return false;
}

/* A job is added before its claim and removed after its end, so this cannot miss one. */
static int reclaim(struct control *control, const struct operation_id *id, struct error *error) {
    struct operation operation;
    int result = store_get_operation(control->store, id, &operation, error);
    if (result < 0)
        return result == -ERROR_NOT_FOUND ? 0 : result;

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin_on(control->store, STORE_LAZY, operation.sandbox.text, &transaction,
                             error));
    if (!has_job(control, id))
        TRY(store_requeue_operation(control->store, id, &control->node_id, error));
    return transaction_commit(&transaction, error);
}

int queue_reclaim(struct control *control, struct error *error) {
    AUTO(text_list_clear) struct text_list ids = {0};
    TRY(store_list_running_operations(control->store, &control->node_id, &ids, error));
    for (size_t i = 0; i < ids.count; i++) {
        struct operation_id id;
        TRY(operation_id_parse(ids.items[i], &id, error));
        TRY(reclaim(control, &id, error));
    }
    chore_poke(&control->dispatcher);
    return 0;
}

/* With the lock: which operations may begin now, and when that changes if no job ends first. */
static enum operation_filter find_room(struct control *control, struct deadline *ret_change) {
    unsigned workers = 0;
    unsigned creates = 0;
    struct deadline first = DEADLINE_NEVER;
    const struct job *job = NULL;
    LIST_FOREACH(job, &control->jobs, links) {
        workers++;
        if (!deadline_passed(job->counts_until)) {
            creates++;
            first = deadline_earlier(first, job->counts_until);
        }
    }

    *ret_change = DEADLINE_NEVER;
    if (control->phase != CONTROL_READY || !membership_holds(control) || workers >= 2 * WORKERS_MAX)
        return OPERATIONS_NONE;
    if (workers >= WORKERS_MAX)
        return OPERATIONS_ENDINGS;
    if (creates < CREATES_PER_CPU * control->cpus)
        return OPERATIONS_ALL;
    *ret_change = first;
    return OPERATIONS_BUT_CREATES;
}

static enum operation_filter look_for_room(struct control *control, struct deadline *ret_change) {
    LOCK_SCOPE(&control->lock);
    return find_room(control, ret_change);
}

/* NULL if there is less room by now than there was when the operation was chosen. */
static struct job *add_job(struct control *control, const struct operation *operation,
                           enum operation_filter room, bool is_alone) {
    LOCK_SCOPE(&control->lock);
    if (find_room(control, &(struct deadline){0}) < room)
        return NULL;

    struct job *job = NEW(struct job);
    job->control = control;
    job->id = operation->id;
    job->operation = *operation;
    job->holds_up_none = is_alone;
    if (operation->kind == OPERATION_CREATE)
        job->counts_until = deadline_in_scaled(CREATE_COUNTS_FOR);
    LIST_INSERT_HEAD(&control->jobs, job, links);
    return job;
}

/* Before the dispatcher looks: it may find an operation that has to wait for one of them. */
static void expect_followers(struct control *control) {
    LOCK_SCOPE(&control->lock);
    struct job *job = NULL;
    LIST_FOREACH(job, &control->jobs, links) {
        job->holds_up_none = false;
    }
}

/* With the lock. One that failed may be queued again, and a fork may queue others. */
static bool leaves_nothing_to_start(const struct job *job) {
    return job->holds_up_none && job->operation.state == OPERATION_SUCCEEDED &&
           job->operation.kind != OPERATION_FORK;
}

/* All under the lock, since the last job's end lets `control` be freed. */
static void remove_job(struct job *job, bool poke) {
    struct control *control = job->control;
    LOCK_SCOPE(&control->lock);
    LIST_REMOVE(job, links);
    if (poke && !leaves_nothing_to_start(job))
        chore_poke(&control->dispatcher);
    free(job);
    pthread_cond_broadcast(&control->job_ended);
}

static void *work(void *argument) {
    struct job *job = argument;
    operation_execute(job->control, &job->operation, job->generation);
    remove_job(job, true);
    return NULL;
}

/* Commits. Returns whether the job is now under way; if not, it is still the caller's. */
static int start(struct job *job, struct transaction *transaction, struct error *error) {
    int begun =
        operation_begin(job->control, &job->operation, &job->generation, transaction, error);
    if (begun <= 0)
        return begun;
    if (thread_start(work, job, NULL, NULL) < 0)
        work(job);
    return 1;
}

/* PostgreSQL may have committed a claim that seemed to fail. */
static int end_attempt(struct job *job, int started, bool poke) {
    if (started > 0)
        return 0;
    struct control *control = job->control;
    remove_job(job, poke);
    if (started < 0 && store_is_shared(control->store)) {
        control->claim_in_doubt = true;
        if (poke)
            chore_poke(&control->dispatcher);
    }
    return started;
}

int queue_commit(struct control *control, struct transaction *transaction,
                 const struct operation *operation, struct error *error) {
    enum operation_filter room = look_for_room(control, &(struct deadline){0});
    struct operation_id next;
    int64_t due = 0;
    bool is_next = TRY(store_find_next_operation(control->store, &control->node_id, room, &next,
                                                 &due, error)) &&
                   text_equal(next.text, operation->id.text);

    struct job *job = is_next ? add_job(control, operation, room, false) : NULL;
    if (!job) {
        TRY(transaction_commit(transaction, error));
        queue_notify(control, &operation->sandbox);
        return 0;
    }

    int started = start(job, transaction, error);
    return end_attempt(job, started, true);
}

static int dispatch(struct job *job, struct error *error) {
    /* Berth's own are queued lazily, and a power cut must not leave their work without a record. */
    bool lazy = job->operation.cause == CAUSE_REQUEST || job->operation.kind == OPERATION_INSPECT;

    /* A shared database can forget a lazy claim while its job goes on. */
    lazy &= !store_is_shared(job->control->store);
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin_on(job->control->store, lazy ? STORE_LAZY : STORE_DURABLE,
                             job->operation.sandbox.text, &transaction, error));
    return start(job, &transaction, error);
}

int queue_run(struct control *control, struct deadline *ret_next, struct error *error) {
    if (atomic_exchange(&control->claim_in_doubt, false) && queue_reclaim(control, error) < 0) {
        control->claim_in_doubt = true;
        return -(int)error->code;
    }

    expect_followers(control);
    enum operation_filter room = look_for_room(control, ret_next);
    struct next_operation next;
    if (!TRY(store_get_next_operation(control->store, &control->node_id, room, &next, error)))
        return 0;

    int64_t wait = next.due - clock_wall();
    *ret_next = deadline_earlier(*ret_next, deadline_in(MAX(wait, 0)));
    if (wait > 0)
        return 0;

    struct job *job = add_job(control, &next.operation, room, next.is_alone);
    if (!job)
        return 0;

    /* Whoever queues another pokes this chore. */
    int started = dispatch(job, error);
    if (started > 0 && next.is_alone)
        *ret_next = DEADLINE_NEVER;

    /* A poke would cut short the rest that follows a failure. */
    return end_attempt(job, started, false);
}

void queue_stop(struct control *control) {
    chore_stop(&control->dispatcher);

    /* Each step of an operation has a deadline of its own. */
    LOCK_SCOPE(&control->lock);
    while (!LIST_EMPTY(&control->jobs))
        condition_wait(&control->job_ended, &control->lock, DEADLINE_NEVER);
}
