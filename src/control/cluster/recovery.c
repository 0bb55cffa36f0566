/* What becomes of a lost worker's sandboxes. One whose stored copy is current loses nothing. Any
 * other goes back to its stored copy and says so, or has failed if there is none. */
#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "control/cluster/internal.h"
#include "control/cluster/volumes.h"
#include "control/task.h"
#include "store/cluster/nodes.h"
#include "store/cluster/placements.h"
#include "store/cluster/queue.h"
#include "store/cluster/volumes.h"
#include "store/sessions.h"

#define LOST_REASON "node_lost"

struct rescue {
    struct task task; /* of the inspection that tells clients */
    struct node_record node;
    struct placement placement;
    bool is_asked_to_rest;
};

static void rescue_clear(struct rescue *rescue) {
    task_clear(&rescue->task);
}
DEFINE_AUTO_VALUE(struct rescue, rescue_clear)

/* Whether what it asks for can still be had once the guest's present state is gone. */
static bool survives_loss(enum operation_kind kind) {
    return kind == OPERATION_WAKE || kind == OPERATION_RESUME || kind == OPERATION_RESTORE ||
           kind == OPERATION_ROLLBACK || kind == OPERATION_UPDATE || kind == OPERATION_INSPECT ||
           kind == OPERATION_ENABLE_SNAPSHOTS || kind == OPERATION_DISABLE_SNAPSHOTS;
}

static bool leaves_at_rest(const struct operation *operation) {
    enum operation_kind kind = operation->kind;
    return operation->cause != CAUSE_MOVE &&
           (kind == OPERATION_PAUSE || kind == OPERATION_SUSPEND || kind == OPERATION_STOP ||
            kind == OPERATION_KILL || kind == OPERATION_DELETE);
}

static int fail(struct control *control, struct operation *operation, const struct rescue *rescue,
                struct error *error) {
    AUTO(task_clear) struct task task = {control, operation, .changed = false};
    TRY(task_load(&task, error));
    operation->state = OPERATION_FAILED;
    error_fill(&operation->failure, ERROR_UNAVAILABLE, 0, "its node, %s, was lost meanwhile",
               rescue->node.name);
    error_add_detail(&operation->failure, "reason", LOST_REASON);
    TRY(task_save(&task, 0, error));
    return task_conclude(&task, error);
}

/* Those that are not failed are begun again: from the state that they found, unless that is gone.
 */
static int settle_operations(struct rescue *rescue, const struct sandbox_id *id, bool state_is_lost,
                             struct error *error) {
    struct control *control = rescue->task.control;
    AUTO(text_list_clear) struct text_list ids = {0};
    TRY(store_list_sandbox_operations(control->store, id, &ids, error));

    for (size_t i = 0; i < ids.count; i++) {
        struct operation operation;
        TRY(operation_id_parse(ids.items[i], &operation.id, error));
        TRY(control_get_operation(control, &operation.id, 0, &operation, error));
        rescue->is_asked_to_rest |= leaves_at_rest(&operation);
        if (!operation.begun)
            continue;

        if (state_is_lost && !survives_loss(operation.kind)) {
            TRY(fail(control, &operation, rescue, error));
            continue;
        }
        operation.begun = !state_is_lost;
        TRY(store_update_operation(control->store, &operation, 0, error));
        TRY(store_requeue_operation(control->store, &operation.id, &rescue->node.id, error));
    }
    return 0;
}

static int go_back(struct rescue *rescue, struct error *error) {
    struct store *store = rescue->task.control->store;
    struct sandbox *sandbox = &rescue->task.sandbox;
    const struct stored_copy *stored = &rescue->placement.stored;

    sandbox->displaced = sandbox->state != SANDBOX_SUSPENDED;
    sandbox->state = stored->has_memory ? SANDBOX_SUSPENDED : SANDBOX_STOPPED;
    sandbox->generation++;
    log_warning("%s goes back %" PRId64 " s, to how it was at %s: its node, %s, was lost",
                sandbox->id.text, (clock_wall() - stored->taken_at) / SECOND,
                timestamp_format(stored->taken_at).text, rescue->node.name);
    TRY(store_rewind_sessions(store, &sandbox->id, error));
    return store_note_recovery(store, &sandbox->id, stored->taken_at, error);
}

static void strand(struct rescue *rescue) {
    struct sandbox *sandbox = &rescue->task.sandbox;
    AUTO_FREE char *message = text_format(
        "its node, %s, was lost before any snapshot of it was stored", rescue->node.name);
    sandbox->state = SANDBOX_FAILED;
    text_copy(sandbox->failure_reason, sizeof sandbox->failure_reason, LOST_REASON);
    text_copy(sandbox->failure_message, sizeof sandbox->failure_message, message);
    rescue->placement.stranded_on = rescue->node.id;
    log_warning("%s is failed (" LOST_REASON "): %s", sandbox->id.text, message);
}

static int record_loss(struct rescue *rescue, struct error *error) {
    struct task *task = &rescue->task;
    struct control *control = task->control;
    struct sandbox *sandbox = &task->sandbox;
    bool ran = sandbox_state_leads_to_running(sandbox->state) && !rescue->is_asked_to_rest;
    bool is_stored = *rescue->placement.stored.item;

    TRY(queue_add(control, task->operation, error));
    task->operation->state = OPERATION_SUCCEEDED;
    task->operation->from = sandbox->state;
    if (is_stored)
        TRY(go_back(rescue, error));
    else
        strand(rescue);

    task->changed = true;
    task->operation->outcome = sandbox->state;
    rescue->placement.stored.current = true;
    TRY(store_update_placement(control->store, &sandbox->id, &rescue->placement, error));
    TRY(task_save(task, 0, error));
    TRY(task_conclude(task, error));

    if (!ran || !is_stored || TRY(store_is_about_to_run(control->store, &sandbox->id, error)))
        return 0;
    struct operation next = {
        .kind = sandbox->state == SANDBOX_SUSPENDED ? OPERATION_WAKE : OPERATION_START,
        .sandbox = sandbox->id,
        .cause = CAUSE_MOVE,
    };
    return queue_add(control, &next, error);
}

static int rescue_one(struct control *control, const struct node_id *lost,
                      const struct sandbox_id *id, struct error *error) {
    struct operation inspection = {.kind = OPERATION_INSPECT, .sandbox = *id, .cause = CAUSE_MOVE};
    AUTO(rescue_clear) struct rescue rescue = {.task = {control, &inspection, .changed = false}};
    struct store *store = control->store;
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin_on(store, STORE_DURABLE, id->text, &transaction, error));

    /* It may have joined again, or another replica may have been here first. */
    TRY(store_get_node(store, lost, &rescue.node, error));
    if (!rescue.node.lost || !TRY(store_is_on_node(store, id, lost, error)))
        return 0;
    TRY(store_get_placement(store, id, &rescue.placement, error));
    TRY(task_load(&rescue.task, error));

    /* A create or a delete needs nothing that the node had. */
    enum sandbox_state state = rescue.task.sandbox.state;
    bool state_is_lost = !rescue.placement.stored.current && state != SANDBOX_CREATING &&
                         state != SANDBOX_DELETING && state != SANDBOX_DELETED;
    TRY(settle_operations(&rescue, id, state_is_lost, error));
    if (state_is_lost)
        TRY(record_loss(&rescue, error));

    if (!text_equal(rescue.placement.stranded_on.text, lost->text))
        TRY(store_revert_sandbox_volumes(store, id, lost, error));
    TRY(store_move_sandbox(store, id, &NODE_NONE, error));
    TRY(transaction_commit(&transaction, error));
    queue_notify(control, id);
    return 0;
}

int recovery_run(struct control *control, const struct node_id *lost, struct error *error) {
    AUTO(text_list_clear) struct text_list ids = {0};
    TRY(store_list_node_sandboxes(control->store, lost, &ids, error));

    /* One bad record must not keep the others from coming back. */
    int result = 0;
    for (size_t i = 0; i < ids.count && result != -ERROR_UNAVAILABLE; i++) {
        struct sandbox_id id;
        TRY(sandbox_id_parse(ids.items[i], &id, error));
        result = rescue_one(control, lost, &id, error) ?: result;
    }
    return result ?: cluster_revert_volumes(control, lost, error);
}
