/* Carrying out one operation.
 *
 * Beginning it records the state in which it found the sandbox. If the server dies, the next one
 * runs the same work again from that state; each piece of work is written to allow that. Its end,
 * and the sandbox's new state, are then committed together. */
#include "base/log.h"
#include "control/internal.h"

#define BEGIN_WITHIN (30 * MINUTE)
#define RETRY_DELAY (5 * SECOND)
#define ATTEMPTS_MAX 16

/* A sandbox that is no longer on record is deleted. */
static int load_sandbox(struct control *control, const struct sandbox_id *id,
                        struct sandbox *sandbox, struct error *error) {
    int result = store_get_sandbox(control->store, id, sandbox, error);
    if (result != -ERROR_NOT_FOUND)
        return result;
    sandbox->id = *id;
    sandbox->state = SANDBOX_DELETED;
    return 0;
}

static int save_sandbox(struct control *control, struct sandbox *sandbox, struct error *error) {
    if (sandbox->state == SANDBOX_DELETED)
        return store_remove_sandbox(control->store, &sandbox->id, error);

    if (sandbox->state == SANDBOX_STOPPED || sandbox->state == SANDBOX_FAILED)
        TRY(store_abandon_sessions(control->store, &sandbox->id, error));
    sandbox->updated_at = clock_wall();
    return store_update_sandbox(control->store, sandbox, error);
}

static bool is_overdue(const struct operation *operation) {
    enum operation_kind kind = operation->kind;
    bool expires = kind == OPERATION_CREATE || kind == OPERATION_PAUSE ||
                   kind == OPERATION_SUSPEND || kind == OPERATION_WAKE;
    return expires && operation->started_at - operation->created_at > BEGIN_WITHIN;
}

static const struct transition *transition_for(struct control *control,
                                               const struct operation *operation) {
    /* A boot must not be what loses a sandbox's memory. */
    if (operation->kind == OPERATION_START && operation->from == SANDBOX_SUSPENDED &&
        !node_snapshot_is_hopeless(control->node, &operation->sandbox))
        return NULL;
    return lifecycle_transition(operation->kind, operation->from);
}

int operation_begin(struct control *control, struct operation *operation, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    TRY(transaction_begin(control->store, STORE_LAZY, &transaction, error));
    TRY(load_sandbox(control, &operation->sandbox, &sandbox, error));

    operation->state = OPERATION_RUNNING;
    operation->updated_at = clock_wall();
    operation->attempts++;
    if (!TAKE(operation->begun, true)) {
        operation->from = sandbox.state;
        operation->started_at = operation->updated_at;
    }
    TRY(store_update_operation(control->store, operation, 0, error));

    const struct transition *transition = transition_for(control, operation);
    if (transition && !is_overdue(operation)) {
        sandbox.state = transition->through;
        TRY(save_sandbox(control, &sandbox, error));
    }
    TRY(transaction_commit(&transaction, error));
    control_announce(control, &operation->sandbox);
    return 0;
}

static int create(struct control *control, struct sandbox *sandbox, struct error *error) {
    struct template_reference reference;
    TRY(template_reference_parse(sandbox->request.template, &reference, error));
    TRY(store_resolve_template(control->store, &reference, &sandbox->release, error));
    return node_create(control->node, sandbox, error);
}

static int do_work(struct control *control, enum lifecycle_work work, struct sandbox *sandbox,
                   struct error *error) {
    struct node *node = control->node;
    switch (work) {
    case WORK_CREATE:
        return create(control, sandbox, error);
    case WORK_PAUSE:
        return node_pause(node, &sandbox->id, error);
    case WORK_RESUME:
        return node_resume(node, &sandbox->id, error);
    case WORK_SUSPEND:
        return node_suspend(node, &sandbox->id, error);
    case WORK_RESTORE:
        return node_restore(node, &sandbox->id, error);
    case WORK_STOP:
        return node_shut_down(node, &sandbox->id, error);
    case WORK_KILL:
        return node_end_vm(node, &sandbox->id, error);
    case WORK_BOOT:
        return node_boot(node, sandbox, error);
    default:
        return node_delete(node, &sandbox->id, error);
    }
}

static int refuse(const struct operation *operation, const struct sandbox *sandbox,
                  struct error *error) {
    if (sandbox->state == SANDBOX_DELETED)
        return error_set(error, ERROR_NOT_FOUND, "there is no sandbox %s", sandbox->id.text);
    return error_wrap(sandbox_not_running(sandbox, error), error, "cannot %s it",
                      operation_kind_verb(operation->kind));
}

/* The operation is queued again if the failure may pass, or if what it left is not known yet. */
static void recover(struct control *control, struct operation *operation, struct sandbox *sandbox) {
    bool may_retry = operation->attempts < ATTEMPTS_MAX;
    bool may_pass = error_is_shortage(&operation->failure) || operation->kind == OPERATION_DELETE;
    operation->state = OPERATION_QUEUED;
    if (may_retry && may_pass)
        return;

    if (sandbox_settle(control, operation, sandbox) < 0) {
        if (may_retry)
            return;
        sandbox_give_up(operation, sandbox);
    }
    operation->state = OPERATION_FAILED;
}

/* Sets the operation's state, and the sandbox's. */
static void decide(struct control *control, struct operation *operation, struct sandbox *sandbox) {
    const struct transition *transition = transition_for(control, operation);
    struct error *failure = &operation->failure;
    struct error cause;
    *failure = (struct error){0};
    operation->state = OPERATION_SUCCEEDED;

    if (operation->kind == OPERATION_INSPECT) {
        bool has_vm = sandbox->state == SANDBOX_RUNNING || sandbox->state == SANDBOX_PAUSED;
        if (has_vm && sandbox_inspect(control, sandbox, &cause) < 0) {
            *failure = cause;
            operation->state =
                operation->attempts < ATTEMPTS_MAX ? OPERATION_QUEUED : OPERATION_FAILED;
        }
    } else if (is_overdue(operation)) {
        operation->state = OPERATION_EXPIRED;
        error_fill(failure, ERROR_TIMED_OUT, 0, "the operation was not begun within 30 minutes");
        error_add_detail(failure, "reason", "operation_deadline_exceeded");
        if (operation->kind == OPERATION_CREATE)
            sandbox->state = SANDBOX_DELETED;
    } else if (!transition) {
        sandbox->state = operation->from;
        operation->already_completed = lifecycle_already_holds(operation->kind, sandbox->state);
        if (!operation->already_completed && refuse(operation, sandbox, failure) < 0)
            operation->state = OPERATION_FAILED;
    } else if (do_work(control, transition->work, sandbox, &cause) >= 0) {
        sandbox->state = transition->to;
        *sandbox->failure_reason = *sandbox->failure_message = '\0';
    } else {
        *failure = cause;
        recover(control, operation, sandbox);
    }
    operation->outcome = sandbox->state;
}

static int commit(struct control *control, struct operation *operation, struct sandbox *sandbox,
                  bool changed, struct error *error) {
    bool ended = operation_has_ended(operation);
    bool private = operation->kind == OPERATION_INSPECT;
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, private && !changed ? STORE_LAZY : STORE_DURABLE,
                          &transaction, error));

    operation->updated_at = clock_wall();
    operation->completed_at = ended ? operation->updated_at : 0;
    TRY(private && ended ? store_remove_operation(control->store, &operation->id, error)
                         : store_update_operation(control->store, operation,
                                                  ended ? 0 : clock_wall() + RETRY_DELAY, error));
    if (changed)
        TRY(save_sandbox(control, sandbox, error));
    return transaction_commit(&transaction, error);
}

/* The sandbox's line cannot move on without the store, so there is nothing to do but to wait for
 * it. False if the server is going, and the next one has to run the operation again. */
static bool outlast(struct control *control, const struct operation *operation,
                    const struct error *error) {
    log_error("operation %s is held up: %s", operation->id.text, error->message);
    poll(NULL, 0, SECOND);
    return control->phase != CONTROL_DRAINING;
}

void operation_execute(struct control *control, struct operation *operation) {
    struct error error;
    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    while (load_sandbox(control, &operation->sandbox, &sandbox, &error) < 0)
        if (!outlast(control, operation, &error))
            return;

    enum sandbox_state before = sandbox.state;
    decide(control, operation, &sandbox);
    if (operation->failure.code != ERROR_NONE &&
        (sandbox.state != before || !operation_has_ended(operation)))
        log_warning("cannot %s %s: %s", operation_kind_verb(operation->kind), sandbox.id.text,
                    operation->failure.message);

    while (commit(control, operation, &sandbox, sandbox.state != before, &error) < 0)
        if (!outlast(control, operation, &error))
            return;
    control_announce(control, &operation->sandbox);
}
