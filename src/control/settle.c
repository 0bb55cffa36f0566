/* Finding the state that is true of a sandbox, from what exists: a snapshot, a VM, or neither. */
#include "base/log.h"
#include "base/text.h"
#include "control/task.h"

static void record_loss(struct sandbox *sandbox, bool orderly, const char *reason,
                        const char *message) {
    sandbox->state = orderly ? SANDBOX_STOPPED : SANDBOX_FAILED;
    text_copy(sandbox->failure_reason, sizeof sandbox->failure_reason, reason);
    text_copy(sandbox->failure_message, sizeof sandbox->failure_message, message);
    log_warning("%s is %s (%s): %s", sandbox->id.text, sandbox_state_name(sandbox->state), reason,
                message);
}

int sandbox_inspect(struct control *control, struct sandbox *sandbox, struct error *error) {
    struct loss loss;
    if (TRY(node_examine(control->node, &sandbox->id, &loss, error)))
        return 1;
    record_loss(sandbox, loss.orderly, loss.reason, loss.message);
    return 0;
}

void sandbox_give_up(const struct operation *operation, struct sandbox *sandbox) {
    AUTO_FREE char *reason = text_format("%s_failed", operation_kind_verb(operation->kind));
    record_loss(sandbox, false, reason, operation->failure.message);
}

/* Returns 0 if the VM is there but will not go back to how it was. */
static int put_back(struct control *control, enum sandbox_state from, struct sandbox *sandbox) {
    if (!TRY(sandbox_inspect(control, sandbox, NULL)))
        return 1;

    struct error cause;
    bool was_running = from == SANDBOX_RUNNING;
    int result = was_running ? node_resume(control->node, &sandbox->id, &cause)
                             : node_pause(control->node, &sandbox->id, &cause);
    if (result < 0)
        return error_is_hosts(&cause) ? result : 0;
    sandbox->state = was_running ? SANDBOX_RUNNING : SANDBOX_PAUSED;
    return 1;
}

static int remove_products(struct node *node, const struct operation *operation) {
    for (unsigned i = 0; i < operation->count; i++) {
        struct sandbox_id child = operation_child(operation, i);
        TRY(node_delete(node, &child, NULL));
    }
    return operation_takes_snapshot(operation)
               ? node_remove_snapshot(node, &operation->snapshot, NULL)
               : 0;
}

/* A failure with a reason, such as a lack of room, is no fault of the sandbox. By now it has no
 * snapshot, even if it was suspended. */
static int settle_start(struct node *node, const struct operation *operation,
                        struct sandbox *sandbox) {
    bool refused = error_find_detail(&operation->failure, "reason");
    bool kept = !refused && !lifetime_exists(&sandbox->request.lifetime);
    if (!kept && operation->kind == OPERATION_CREATE) {
        TRY(node_delete(node, &sandbox->id, NULL));
        sandbox->state = SANDBOX_DELETED;
        return 0;
    }

    TRY(node_end_vm(node, &sandbox->id, NULL));
    if (refused)
        sandbox->state = operation->from == SANDBOX_SUSPENDED ? SANDBOX_STOPPED : operation->from;
    else
        sandbox_give_up(operation, sandbox);
    return 0;
}

int sandbox_settle(struct control *control, const struct operation *operation,
                   struct sandbox *sandbox) {
    struct node *node = control->node;
    enum operation_kind kind = operation->kind;
    if (kind == OPERATION_UPDATE)
        return 0;
    TRY(remove_products(node, operation));

    if (kind != OPERATION_DELETE && node_has_snapshot(node, &sandbox->id)) {
        TRY(node_suspend(node, &sandbox->id, NULL));
        sandbox->state = SANDBOX_SUSPENDED;
        return 0;
    }
    if (kind == OPERATION_CREATE || kind == OPERATION_START)
        return settle_start(node, operation, sandbox);

    bool past_return =
        kind == OPERATION_DELETE || node_came_from(node, &sandbox->id, &operation->id);
    bool had_memory = sandbox_state_keeps_processes(operation->from);
    if (!past_return && had_memory && TRY(put_back(control, operation->from, sandbox)))
        return 0;

    TRY(node_end_vm(node, &sandbox->id, NULL));
    if (!past_return && !had_memory)
        sandbox->state = operation->from;
    else
        sandbox_give_up(operation, sandbox);
    return 0;
}
