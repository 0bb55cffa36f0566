/* Emptying a worker. A sandbox with a VM is suspended, and if it ran, a wake is queued behind that.
 * A draining worker hands the wake back with the sandbox. One at rest gets an inspection, which
 * stores it or hands it back. All of these are ordinary operations, so a crash loses none. */
#include <signal.h>

#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "control/cluster/internal.h"
#include "control/cluster/volumes.h"
#include "store/cluster/nodes.h"
#include "store/cluster/placements.h"
#include "store/cluster/volumes.h"

/* How long a gentle drain lets attached clients finish. */
#define READER_PATIENCE (10 * MINUTE)
#define EVACUATION_PATIENCE (30 * MINUTE)
#define EVACUATION_INTERVAL 100

static int add(struct control *control, const struct sandbox_id *id, enum operation_kind kind,
               struct error *error) {
    struct operation operation = {.kind = kind, .sandbox = *id, .cause = CAUSE_MOVE};
    return queue_add(control, &operation, error);
}

static int add_steps(struct control *control, const struct sandbox *sandbox, struct error *error) {
    if (sandbox->state != SANDBOX_RUNNING && sandbox->state != SANDBOX_PAUSED)
        return add(control, &sandbox->id, OPERATION_INSPECT, error);

    TRY(add(control, &sandbox->id, OPERATION_SUSPEND, error));
    return sandbox->state == SANDBOX_RUNNING ? add(control, &sandbox->id, OPERATION_WAKE, error)
                                             : 0;
}

static int advance(struct control *control, const struct sandbox_id *id, struct error *error) {
    struct store *store = control->store;
    if (TRY(store_is_busy(store, id, error)))
        return 0;

    struct placement placement;
    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin_on(store, STORE_DURABLE, id->text, &transaction, error));
    TRY(store_get_placement(store, id, &placement, error));
    if (!text_equal(placement.node.text, control->node_id.text) ||
        TRY(store_is_busy(store, id, error)))
        return 0;

    TRY(store_get_sandbox(store, id, &sandbox, error));
    TRY(add_steps(control, &sandbox, error));
    TRY(transaction_commit(&transaction, error));
    queue_notify(control, id);
    return 0;
}

/* Returns whether a volume is left, or a sandbox has come meanwhile. */
static int conclude(struct control *control, struct error *error) {
    TRY(cluster_tend_volumes(control, error));

    AUTO(text_list_clear) struct text_list volumes = {0};
    struct node_record own;
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_get_node(control->store, &control->node_id, &own, error));
    TRY(store_list_changed_volumes(control->store, &own.id, &volumes, error));
    if (volumes.count > 0 || TRY(store_count_node_sandboxes(control->store, &own.id, error)) > 0)
        return 1;
    if (own.orders.scheduling != NODE_DRAINING && own.orders.scheduling != NODE_TERMINATING)
        return 0;

    bool terminates = TAKE(own.orders.scheduling, NODE_DRAINED) == NODE_TERMINATING;
    TRY(store_set_node_orders(control->store, &own.id, &own.orders, error));
    TRY(transaction_commit(&transaction, error));
    log_info("this node is drained");
    notices_send(control, TOPIC_FLEET);
    membership_note_orders(control, &own.orders);
    if (terminates)
        kill(getpid(), SIGTERM);
    return 0;
}

int drain_advance(struct control *control, const struct node_orders *orders, struct error *error) {
    AUTO(text_list_clear) struct text_list ids = {0};
    TRY(store_list_node_sandboxes(control->store, &control->node_id, &ids, error));
    bool waits = !orders->forced && clock_wall() < orders->drain_started_at + READER_PATIENCE;

    for (size_t i = 0; i < ids.count; i++) {
        struct sandbox_id id;
        TRY(sandbox_id_parse(ids.items[i], &id, error));
        if (!waits || !use_has_reader(control, &id))
            TRY(advance(control, &id, error));
    }
    return ids.count > 0 ? 1 : conclude(control, error);
}

static int order_own_drain(struct control *control, struct error *error) {
    struct node_record own;
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_get_node(control->store, &control->node_id, &own, error));

    struct node_orders *orders = &own.orders;
    if (orders->scheduling == NODE_SCHEDULABLE)
        *orders = (struct node_orders){.until_restart = true, .reason = "its server is stopping"};
    if (!node_scheduling_evicts(orders->scheduling)) {
        orders->scheduling = NODE_DRAINING;
        orders->drain_started_at = clock_wall();
    }
    orders->forced = true;
    TRY(store_set_node_orders(control->store, &own.id, orders, error));
    return transaction_commit(&transaction, error);
}

int control_evacuate(struct control *control, int cancel_fd, struct error *error) {
    if (membership_orders(control).scheduling == NODE_DRAINED)
        return 0;
    TRY(order_own_drain(control, error));
    notices_send(control, TOPIC_FLEET);
    chore_poke(&control->cluster->duties);

    struct deadline deadline = deadline_in(EVACUATION_PATIENCE);
    while (membership_orders(control).scheduling != NODE_DRAINED) {
        if (deadline_passed(deadline))
            return error_set(error, ERROR_TIMED_OUT, "sandboxes were left after 30 minutes");
        if (io_wait(cancel_fd, POLLIN, deadline_in(EVACUATION_INTERVAL), NULL) > 0)
            return error_set(error, ERROR_INTERRUPTED, "a second signal came first");
    }
    return 0;
}
