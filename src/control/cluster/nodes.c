/* What operators see of the workers, and ask of them. */
#include "store/cluster/nodes.h"

#include "base/text.h"
#include "control/cluster/internal.h"
#include "model/field.h"
#include "store/cluster/placements.h"

static int require_cluster(const struct control *control, struct error *error) {
    if (!control->cluster)
        return error_set(error, ERROR_UNSUPPORTED,
                         "this server is a single host, which has no worker nodes");
    return 0;
}

int control_list_nodes(struct control *control, struct node_list *ret_list, struct error *error) {
    return store_list_nodes(control->store, ret_list, error);
}

int control_get_node(struct control *control, const struct node_id *id,
                     struct node_record *ret_node, struct error *error) {
    TRY(require_cluster(control, error));
    return store_get_node(control->store, id, ret_node, error);
}

int control_count_node_sandboxes(struct control *control, const struct node_id *id,
                                 struct error *error) {
    return store_count_node_sandboxes(control->store, id, error);
}

static void begin_drain(struct node_orders *orders, enum node_scheduling scheduling, bool forced) {
    if (!node_scheduling_evicts(orders->scheduling))
        orders->drain_started_at = clock_wall();
    orders->scheduling = MAX(orders->scheduling, scheduling);
    orders->forced |= forced;
}

static int apply(struct node_orders *orders, enum node_action action, bool forced,
                 struct error *error) {
    bool drains = node_scheduling_evicts(orders->scheduling);
    switch (action) {
    case NODE_CORDON:
        orders->scheduling = MAX(orders->scheduling, NODE_CORDONED);
        break;
    case NODE_UNCORDON:
        if (drains)
            return error_set(error, ERROR_CONFLICT, "the node is %s; undrain it to end that",
                             node_scheduling_name(orders->scheduling));
        *orders = (struct node_orders){0};
        break;
    case NODE_DRAIN:
        begin_drain(orders, NODE_DRAINING, forced);
        break;
    case NODE_UNDRAIN:
        if (drains)
            *orders = (struct node_orders){0};
        break;
    case NODE_TERMINATE:
        begin_drain(orders, NODE_TERMINATING, forced);
        break;
    }
    orders->until_restart = false;
    return 0;
}

int control_order_node(struct control *control, const struct node_id *id, enum node_action action,
                       bool forced, const char *reason, struct node_record *ret_node,
                       struct error *error) {
    struct node_orders *orders = &ret_node->orders;
    if (reason && strlen(reason) > NODE_REASON_MAX)
        return field_invalid(error, "reason", "must be at most %d bytes", NODE_REASON_MAX);

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(control_get_node(control, id, ret_node, error));
    TRY(apply(orders, action, forced, error));
    if (reason && orders->scheduling != NODE_SCHEDULABLE)
        text_copy(orders->reason, sizeof orders->reason, reason);
    TRY(store_set_node_orders(control->store, id, orders, error));
    TRY(transaction_commit(&transaction, error));

    notices_send(control, TOPIC_ORDERS);
    notices_send(control, TOPIC_FLEET);
    return 0;
}

int control_remove_node(struct control *control, const struct node_id *id, struct error *error) {
    struct node_record node;
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(control_get_node(control, id, &node, error));
    if (!node.lost || TRY(store_count_node_sandboxes(control->store, id, error)) > 0)
        return error_set(error, ERROR_CONFLICT,
                         "node %s may still run sandboxes; terminate it, and remove it once it "
                         "shows as lost",
                         node.name);

    TRY(store_remove_node(control->store, id, error));
    return transaction_commit(&transaction, error);
}

const struct node_id *control_worker_id(const struct control *control) {
    return is_worker(control) ? &control->node_id : NULL;
}
