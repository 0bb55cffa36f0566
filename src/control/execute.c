/* Carrying out one operation.
 *
 * Beginning it records the state in which it found the sandbox. If the server dies, the next one
 * runs the same work again from that state; each piece of work is written to allow that. Its end,
 * and the sandbox's new state, are then committed together. */
#include "base/log.h"
#include "base/metrics.h"
#include "control/cluster/custody.h"
#include "control/tenancy/quotas.h"
#include "store/scope.h"

#define BEGIN_WITHIN (30 * MINUTE)
#define RETRY_DELAY (5 * SECOND)
#define ATTEMPTS_MAX 16

METRIC_HISTOGRAM(durations, "berth_operation_duration_seconds",
                 "From the acceptance of an operation to its end", "kind", "state");

void task_clear(struct task *task) {
    sandbox_clear(&task->sandbox);
    sandbox_change_clear(&task->change);
}

int task_load(struct task *task, struct error *error) {
    struct store *store = task->control->store;
    const struct operation *operation = task->operation;
    if (*operation->snapshot.text)
        TRY(store_get_snapshot(store, &operation->snapshot, &task->snapshot, error));
    if (operation->kind != OPERATION_CREATE && operation->kind != OPERATION_DELETE)
        TRY(store_get_change(store, &operation->id, &task->change, error));
    TRY(custody_load(task, error));

    int result = store_get_sandbox(store, &operation->sandbox, &task->sandbox, error);
    if (result != -ERROR_NOT_FOUND)
        return result;
    task->sandbox.id = operation->sandbox;
    task->sandbox.state = SANDBOX_DELETED;
    return 0;
}

static bool is_overdue(const struct operation *operation) {
    enum operation_kind kind = operation->kind;
    bool expires = kind == OPERATION_CREATE || kind == OPERATION_PAUSE ||
                   kind == OPERATION_SUSPEND || kind == OPERATION_WAKE;
    return expires && operation->started_at - operation->created_at > BEGIN_WITHIN;
}

static const struct transition *transition_for(const struct task *task) {
    const struct operation *operation = task->operation;
    if (operation->cause == CAUSE_IDLE || operation->cause == CAUSE_LIFETIME)
        return lifecycle_transition_when_idle(operation->kind, operation->from);
    if (task->change.drops_memory)
        return operation->from == SANDBOX_RUNNING
                   ? NULL
                   : lifecycle_transition_when_idle(operation->kind, operation->from);

    /* Its client paused it, and knows nothing of the suspension. */
    if (operation->kind == OPERATION_RESUME && task->sandbox.displaced)
        return lifecycle_transition(OPERATION_WAKE, operation->from);

    /* A boot must not be what loses a sandbox's memory. */
    if (operation->kind == OPERATION_START && operation->from == SANDBOX_SUSPENDED &&
        (custody_is_elsewhere(task) ||
         !node_snapshot_is_hopeless(task->control->node, &operation->sandbox)))
        return NULL;
    return lifecycle_transition(operation->kind, operation->from);
}

/* Decided in the transaction that begins it, so a use either cancels it or finds it under way. */
static bool is_still_wanted(const struct task *task) {
    const struct operation *operation = task->operation;
    if (operation->cause == CAUSE_PRESSURE)
        return pressure_may_displace(task->control, &task->sandbox);
    bool idle = operation->cause == CAUSE_IDLE && operation->kind != OPERATION_INSPECT;
    if (!idle && operation->cause != CAUSE_LIFETIME)
        return true;

    enum idle_action due = idle
                               ? timers_due_action(task->control, &task->sandbox)
                               : lifetime_due_action(&task->sandbox.request.lifetime, clock_wall());
    return due != IDLE_NOTHING && idle_action_operation(due) == operation->kind;
}

static void enter(struct task *task) {
    struct operation *operation = task->operation;
    operation->state = OPERATION_RUNNING;
    operation->attempts++;
    if (!TAKE(operation->begun, true)) {
        operation->from = task->sandbox.state;
        operation->started_at = clock_wall();
    }

    const struct transition *transition = transition_for(task);
    task->changed =
        transition && transition->through != SANDBOX_UNCHANGED && !is_overdue(operation);
    if (task->changed) {
        task->sandbox.state = transition->through;
        task->sandbox.displaced |= operation_displaces(operation);
        task_prepare(task);
    }
}

static int commit(struct task *task, struct transaction *transaction, struct error *error) {
    const struct operation *operation = task->operation;
    TRY(task_save(task, operation->state == OPERATION_QUEUED ? clock_wall() + RETRY_DELAY : 0,
                  error));
    if (operation_has_ended(operation))
        TRY(task_conclude(task, error));
    if (operation->state != OPERATION_RUNNING)
        TRY(custody_save(task, error));
    TRY(transaction_commit(transaction, error));

    if (task->handed_back) {
        control_cut_off(task->control, &operation->sandbox);
        queue_notify(task->control, &operation->sandbox);
    }
    if (operation_has_ended(operation))
        metric_observe(
            &durations, (double)(operation->completed_at - operation->created_at) / SECOND,
            operation_kind_verb(operation->kind), operation_state_name(operation->state));

    control_announce(task->control, &operation->sandbox);
    if (operation_has_ended(operation) && task->sandbox.state != SANDBOX_DELETED)
        chore_poke(&task->control->timers);
    if (operation_has_ended(operation) &&
        (*operation->snapshot.text || operation->kind == OPERATION_DELETE))
        chore_poke(&task->control->housekeeping);
    return 0;
}

int operation_begin(struct control *control, struct operation *operation, int64_t *ret_generation,
                    struct transaction *transaction, struct error *error) {
    if (!TRY(custody_claim(control, operation, ret_generation, error)))
        return transaction_commit(transaction, error);

    AUTO(task_clear) struct task task = {control, operation, .changed = false};
    TRY(task_load(&task, error));
    AUTO(scope_end) struct scope scope = scope_enter(NULL);

    if (operation->begun || is_still_wanted(&task))
        enter(&task);
    else
        operation->state = OPERATION_CANCELED;
    TRY(commit(&task, transaction, error));
    return operation->state == OPERATION_RUNNING;
}

static int refuse(const struct operation *operation, const struct sandbox *sandbox,
                  struct error *error) {
    if (sandbox->state == SANDBOX_DELETED)
        return error_set(error, ERROR_NOT_FOUND, "there is no sandbox %s", sandbox->id.text);
    return error_wrap(sandbox_not_running(sandbox, error), error, "cannot %s it",
                      operation_kind_verb(operation->kind));
}

/* The operation is queued again if the failure may pass, or if what it left is not known yet. */
static void recover(struct task *task) {
    struct operation *operation = task->operation;
    struct error *failure = &operation->failure;
    bool may_retry = operation->attempts < ATTEMPTS_MAX;
    bool is_outage = (failure->code == ERROR_UNAVAILABLE || failure->code == ERROR_INTERRUPTED) &&
                     store_is_shared(task->control->store);
    bool may_pass = error_is_shortage(failure) || is_outage || operation->kind == OPERATION_DELETE;
    operation->state = OPERATION_QUEUED;
    if (may_retry && may_pass)
        return;

    if (failure->system_errno == ENOSPC || failure->system_errno == EDQUOT) {
        failure->code = ERROR_CAPACITY;
        error_add_detail(failure, "reason", NO_DISK_REASON);
    }

    if (custody_is_elsewhere(task) && operation->kind != OPERATION_DELETE) {
        task->sandbox.state = operation->from;
    } else if (sandbox_settle(task->control, operation, &task->sandbox) < 0) {
        if (may_retry)
            return;
        sandbox_give_up(operation, &task->sandbox);
    }
    operation->state = OPERATION_FAILED;
}

/* Returns 0 if the sandbox is handed back instead. */
static int carry_out(struct task *task, const struct transition *transition, struct error *error) {
    if (TRY(custody_decline(task, transition->work, error)))
        return 0;
    TRY(custody_prepare(task, transition->work, error));
    TRY(task_work(task, transition->work, error));
    return custody_store(task, transition->to, error) ?: 1;
}

static void work(struct task *task, const struct transition *transition) {
    struct error cause;
    int result = carry_out(task, transition, &cause);
    if (result < 0) {
        task->operation->failure = cause;
        recover(task);
    } else if (result == 0) {
        task->operation->state = OPERATION_QUEUED;
    } else if (transition->to != SANDBOX_UNCHANGED) {
        task->sandbox.state = transition->to;
        *task->sandbox.failure_reason = *task->sandbox.failure_message = '\0';
    }
}

/* Sets the operation's state, and the sandbox's. */
static void decide(struct task *task) {
    struct operation *operation = task->operation;
    struct sandbox *sandbox = &task->sandbox;
    const struct transition *transition = transition_for(task);
    struct error *failure = &operation->failure;
    struct error cause;
    *failure = (struct error){0};
    operation->state = OPERATION_SUCCEEDED;

    if (operation->kind == OPERATION_INSPECT) {
        if (task_inspect(task, &cause) < 0) {
            *failure = cause;
            operation->state =
                operation->attempts < ATTEMPTS_MAX ? OPERATION_QUEUED : OPERATION_FAILED;
        }
    } else if (is_overdue(operation)) {
        operation->state = OPERATION_EXPIRED;
        error_fill(failure, ERROR_TIMED_OUT, 0, "the operation was not begun within 30 minutes");
        error_add_detail(failure, "reason", "operation_deadline_exceeded");
        if (operation->kind == OPERATION_CREATE) {
            /* A power cut may have undone the record of an attempt, and left its files. */
            node_delete(task->control->node, &sandbox->id, NULL);
            sandbox->state = SANDBOX_DELETED;
        }
    } else if (!transition) {
        sandbox->state = operation->from;
        operation->already_completed = lifecycle_already_holds(operation->kind, sandbox->state);
        if (!operation->already_completed && refuse(operation, sandbox, failure) < 0)
            operation->state = OPERATION_FAILED;
    } else {
        work(task, transition);
    }
    operation->outcome = sandbox->state;
}

static int finish(struct task *task, struct error *error) {
    bool private = task->operation->kind == OPERATION_INSPECT && !task->changed;
    bool lazy = private && !task->placement_changed && !task->handed_back;
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin_on(task->control->store, lazy ? STORE_LAZY : STORE_DURABLE,
                             task->operation->sandbox.text, &transaction, error));
    if (TRY(custody_holds(task, error)))
        return commit(task, &transaction, error);

    log_warning("operation %s is no longer this server's, so its end is not recorded",
                task->operation->id.text);
    control_announce(task->control, &task->operation->sandbox);
    return 0;
}

/* The sandbox's line cannot move on without the store, so there is nothing to do but to wait for
 * it. False if the server is going, and the next one has to run the operation again. */
static bool outlast(const struct task *task, const struct error *error) {
    log_error("operation %s is held up: %s", task->operation->id.text, error->message);
    poll(NULL, 0, SECOND);
    return task->control->phase != CONTROL_DRAINING;
}

void operation_execute(struct control *control, struct operation *operation, int64_t generation) {
    struct error error;
    AUTO(scope_end) struct scope scope = scope_enter(NULL);
    AUTO(task_clear) struct task task = {control, operation, .generation = generation};
    while (task_load(&task, &error) < 0)
        if (!outlast(&task, &error))
            return;

    enum sandbox_state before = task.sandbox.state;
    decide(&task);
    task.changed |= task.sandbox.state != before;
    if (task.changed && !task.handed_back && !custody_is_elsewhere(&task))
        quota_note_rest(control, &task.sandbox);
    if (operation->failure.code != ERROR_NONE &&
        (task.changed || !operation_has_ended(operation) || *operation->snapshot.text))
        log_warning("cannot %s %s: %s", operation_kind_verb(operation->kind), task.sandbox.id.text,
                    operation->failure.message);

    while (finish(&task, &error) < 0)
        if (!outlast(&task, &error))
            return;
}
