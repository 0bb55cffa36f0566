#include "control/cluster/custody.h"

#include <stdio.h>

#include "base/text.h"
#include "control/cluster/internal.h"
#include "control/cluster/volumes.h"
#include "node/archives.h"
#include "store/cluster/nodes.h"
#include "store/cluster/placements.h"
#include "store/cluster/queue.h"

/* After these, a worker keeps an operation even if another has more room. */
#define HANDOVERS_MAX 2

int custody_claim(struct control *control, const struct operation *operation,
                  int64_t *ret_generation, struct error *error) {
    if (!control->cluster)
        return 1;
    *ret_generation = control->cluster->generation;
    return store_claim_operation(control->store, &operation->id, &control->node_id, *ret_generation,
                                 error);
}

int custody_holds(const struct task *task, struct error *error) {
    struct control *control = task->control;
    if (control->cluster)
        return store_holds_claim(control->store, &task->operation->id, &control->node_id,
                                 task->generation, error);

    /* PostgreSQL may have committed an end that seemed to fail. */
    struct operation stored;
    if (!store_is_shared(control->store))
        return 1;
    int result = store_get_operation(control->store, &task->operation->id, &stored, error);
    if (result < 0)
        return result == -ERROR_NOT_FOUND ? 0 : result;
    return stored.state == OPERATION_RUNNING;
}

int custody_load(struct task *task, struct error *error) {
    enum operation_kind kind = task->operation->kind;
    if (!is_worker(task->control) || kind == OPERATION_CREATE || kind == OPERATION_DELETE)
        return 0;

    struct placement *placement = &task->placement;
    TRY(store_get_placement(task->control->store, &task->operation->sandbox, placement, error));

    /* It has come to the worker that has its only disk, which must not be taken for a copy. */
    if (text_equal(placement->stranded_on.text, task->control->node_id.text)) {
        placement->stranded_on = NODE_NONE;
        placement->stored.current = false;
        task->placement_changed = true;
    }
    return 0;
}

bool custody_is_elsewhere(const struct task *task) {
    return task->placement.stored.current &&
           !node_has_sandbox(task->control->node, &task->sandbox.id);
}

static bool gives_vm(enum lifecycle_work work) {
    return work == WORK_CREATE || work == WORK_RESTORE || work == WORK_BOOT ||
           work == WORK_ROLLBACK;
}

/* A create has nothing yet, unless an earlier attempt left it. */
static bool is_portable(const struct task *task) {
    return task->placement.stored.current ||
           (task->operation->kind == OPERATION_CREATE &&
            !node_has_sandbox(task->control->node, &task->sandbox.id));
}

/* Returns whether this worker is a bad place for it, and another a good one. */
static int belongs_elsewhere(struct task *task, bool is_cordoned, struct error *error) {
    struct control *control = task->control;
    struct node_report own;
    struct placement_need need = {
        .resources = resources_with_defaults(task->sandbox.request.resources), .wants_vm = true};
    report_make(control, &own);
    if (task->operation->attempts > HANDOVERS_MAX || (!is_cordoned && placement_fits(&own, &need)))
        return 0;

    char platform[NODE_PLATFORM_SIZE];
    AUTO(node_list_clear) struct node_list nodes = {0};
    text_copy(platform, sizeof platform, task->placement.platform);
    TRY(placer_describe(control, &task->sandbox, task->operation, platform, &need, error));
    TRY(store_list_nodes(control->store, &nodes, error));
    for (size_t i = 0; i < nodes.count; i++)
        if (!text_equal(nodes.items[i].id.text, control->node_id.text) &&
            placement_admits(&nodes.items[i], &need) &&
            placement_fits(&nodes.items[i].report, &need))
            return 1;
    return 0;
}

static int hand_back(struct task *task, struct error *error) {
    TRY(node_delete(task->control->node, &task->sandbox.id, error));
    task->handed_back = true;
    return 1;
}

int custody_decline(struct task *task, enum lifecycle_work work, struct error *error) {
    if (!task->control->cluster || !gives_vm(work) || !is_portable(task))
        return 0;

    /* A cordon may not have been heard of yet. A create was placed before it, if it is here. */
    struct node_record own = {.orders = membership_orders(task->control)};
    if (task->operation->kind != OPERATION_CREATE)
        TRY(store_get_node(task->control->store, &task->control->node_id, &own, error));

    enum node_scheduling scheduling = own.orders.scheduling;
    if (!node_scheduling_evicts(scheduling) &&
        !TRY(belongs_elsewhere(task, scheduling == NODE_CORDONED, error)))
        return 0;
    return hand_back(task, error);
}

/* Durably, before the guest runs: from then on, the loss of this node is a loss of its work. */
static int outdate_copy(struct task *task, struct error *error) {
    struct store *store = task->control->store;
    struct placement placement = task->placement;
    placement.stored.current = false;

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin_on(store, STORE_DURABLE, task->sandbox.id.text, &transaction, error));
    if (!TRY(custody_holds(task, error)))
        return error_set(error, ERROR_UNAVAILABLE, "the sandbox is no longer this node's");
    TRY(store_update_placement(store, &task->sandbox.id, &placement, error));
    TRY(transaction_commit(&transaction, error));
    task->placement = placement;
    return 0;
}

int custody_prepare(struct task *task, enum lifecycle_work work, struct error *error) {
    struct node *node = task->control->node;
    const struct sandbox *sandbox = &task->sandbox;
    const struct operation *operation = task->operation;
    const struct stored_copy *stored = &task->placement.stored;
    if (!task->control->cluster || work == WORK_DELETE || work == WORK_UPDATE)
        return 0;

    if (work == WORK_BOOT && *task->placement.stranded_on.text)
        return error_set_detail(error, ERROR_PRECONDITION, "reason", "node_lost",
                                "its disk is on node %s, which was lost. Start it once that is "
                                "back, or has been removed: it then boots with an empty disk",
                                task->placement.stranded_on.text);

    if (*operation->snapshot.text && !operation_takes_snapshot(operation) &&
        task->snapshot.size_bytes > 0)
        TRY(node_fetch_snapshot(node, &sandbox->organisation, &operation->snapshot, error));
    if (work == WORK_BOOT)
        TRY(custody_fetch_release(task, error));
    if (*stored->item && stored->current)
        TRY(node_fetch_sandbox(node, &sandbox->organisation, &sandbox->id, stored->item, error));

    if (gives_vm(work) || work == WORK_FORK)
        TRY(cluster_provide_volumes(task, error));

    bool only_reads = work == WORK_SNAPSHOT || work == WORK_FORK;
    return stored->current && !only_reads ? outdate_copy(task, error) : 0;
}

int custody_fetch_release(struct task *task, struct error *error) {
    const struct sandbox *sandbox = &task->sandbox;
    if (!task->control->cluster || !*sandbox->release.digest.text)
        return 0;
    return node_fetch_release(task->control->node, &sandbox->organisation, &sandbox->release,
                              error);
}

int custody_store_snapshot(struct task *task, struct error *error) {
    if (!task->control->cluster)
        return 0;
    return error_wrap(node_store_snapshot(task->control->node, &task->sandbox.organisation,
                                          &task->operation->snapshot, error),
                      error, "storing the snapshot");
}

/* The item is named for the attempt, so a worker that has lost its claim cannot overwrite it. */
int custody_store(struct task *task, enum sandbox_state state, struct error *error) {
    struct node *node = task->control->node;
    const struct sandbox *sandbox = &task->sandbox;
    bool is_at_rest =
        state == SANDBOX_SUSPENDED || state == SANDBOX_STOPPED || state == SANDBOX_FAILED;
    if (task->control->cluster && state == SANDBOX_DELETED)
        return cluster_store_volumes(task, error);
    if (!task->control->cluster || !is_at_rest || task->placement.stored.current)
        return 0;

    struct stored_copy copy = {
        .taken_at = clock_wall(), .has_memory = state == SANDBOX_SUSPENDED, .current = true};
    if (node_has_sandbox(node, &sandbox->id)) {
        snprintf(copy.item, sizeof copy.item, "%s.%u", task->operation->id.text,
                 task->operation->attempts);
        TRY(error_wrap(
            node_store_sandbox(node, &sandbox->organisation, &sandbox->id, copy.item, error), error,
            "storing it"));
    }
    TRY(cluster_store_volumes(task, error));
    task->placement.stored = copy;
    task->placement_changed = true;
    return 0;
}

/* The folder may go only once the copy is on record, so those are two inspections. */
int custody_inspect(struct task *task, struct error *error) {
    if (!task->control->cluster || task->sandbox.state == SANDBOX_DELETED)
        return 0;
    if (!task->placement.stored.current)
        return custody_store(task, task->sandbox.state, error);
    return node_scheduling_evicts(membership_orders(task->control).scheduling)
               ? MIN(hand_back(task, error), 0)
               : 0;
}

static void note_snapshot(struct task *task, int64_t taken_at) {
    struct stored_copy *stored = &task->placement.stored;
    if (stored->current)
        return;
    *stored = (struct stored_copy){.taken_at = taken_at, .has_memory = true};
    text_copy(stored->item, sizeof stored->item, task->operation->snapshot.text);
    task->placement_changed = true;
}

/* A fork's snapshot is not stored, so its children have no copy until they get their own. */
static int place_children(const struct task *task, const char *platform, struct error *error) {
    struct control *control = task->control;
    struct placement placement = {0};
    text_copy(placement.platform, sizeof placement.platform, platform);
    for (unsigned i = 0; i < task->operation->count; i++) {
        struct sandbox_id child = operation_child(task->operation, i);
        TRY(store_move_sandbox(control->store, &child, &control->node_id, error));
        TRY(store_update_placement(control->store, &child, &placement, error));
    }
    return 0;
}

/* Whatever became of the operation: one that runs here must not be given back to another. */
static void note_running(struct task *task) {
    struct placement *placement = &task->placement;
    struct node_capacity capacity = node_capacity(task->control->node);
    task->placement_changed |=
        *placement->stranded_on.text || !text_equal(placement->platform, capacity.platform);
    text_copy(placement->platform, sizeof placement->platform, capacity.platform);
    placement->stranded_on = NODE_NONE;
}

static int save_success(struct task *task, struct error *error) {
    struct control *control = task->control;
    const struct operation *operation = task->operation;
    const struct placement *placement = &task->placement;
    if (operation->kind == OPERATION_FORK)
        return place_children(task, placement->platform, error);
    if (!*operation->snapshot.text)
        return 0;

    bool taken = operation_takes_snapshot(operation);
    note_snapshot(task, taken ? operation->started_at : task->snapshot.created_at);
    return taken ? store_set_snapshot_origin(control->store, &operation->snapshot,
                                             &control->node_id, placement->platform, error)
                 : 0;
}

int custody_save(struct task *task, struct error *error) {
    struct control *control = task->control;
    const struct sandbox_id *id = &task->operation->sandbox;
    if (!control->cluster)
        return 0;

    /* Those of an attempt that failed halfway would not fit the sandbox's copy. */
    bool is_gone = task->sandbox.state == SANDBOX_DELETED;
    if (is_gone || task->placement.stored.current)
        TRY(cluster_save_volumes(task, error));
    if (is_gone)
        return 0;

    if (task->sandbox.state == SANDBOX_RUNNING)
        note_running(task);
    if (task->operation->state == OPERATION_SUCCEEDED)
        TRY(save_success(task, error));
    if (task->placement_changed)
        TRY(store_update_placement(control->store, id, &task->placement, error));
    return task->handed_back ? store_move_sandbox(control->store, id, &NODE_NONE, error) : 0;
}
