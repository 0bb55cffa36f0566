#include <stdatomic.h>

#include "base/log.h"
#include "base/text.h"
#include "control/build_queue.h"
#include "control/cluster/internal.h"
#include "store/cluster/nodes.h"
#include "store/cluster/placements.h"

#define DRAIN_INTERVAL 200

/* Returns whether this worker is the steward afterwards. */
static int claim_stewardship(struct control *control, int64_t generation, struct error *error) {
    struct node_record own;
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_get_node(control->store, &control->node_id, &own, error));
    if (own.generation != generation)
        return 0;

    bool has_it =
        own.steward || TRY(store_pass_stewardship(control->store, &NODE_NONE, &own.id, error));
    TRY(transaction_commit(&transaction, error));
    return has_it;
}

static int resign(struct control *control, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_pass_stewardship(control->store, &control->node_id, &NODE_NONE, error));
    TRY(transaction_commit(&transaction, error));
    notices_send(control, TOPIC_ORDERS);
    return 0;
}

/* Builds that were running are left for the next steward to run again. */
static int step_down(struct control *control, struct error *error) {
    if (!control->cluster->is_steward)
        return 0;
    build_queue_stop(control->builds);
    control->cluster->is_steward = false;
    log_info("this node no longer runs the cluster's builds");
    return build_queue_start(control->builds, error);
}

static int step_up(struct control *control, int64_t generation, struct error *error) {
    struct cluster *cluster = control->cluster;
    cluster->steward_generation = generation;
    TRY(build_queue_take_up(control->builds, error));
    cluster->is_steward = true;
    chore_poke(&control->housekeeping);
    log_info("this node is the steward: it runs the cluster's builds");
    return 0;
}

static int tend_stewardship(struct control *control, const struct node_record *own,
                            struct error *error) {
    if (node_scheduling_evicts(own->orders.scheduling)) {
        TRY(step_down(control, error));
        return own->steward ? resign(control, error) : 0;
    }
    if (control->cluster->is_steward)
        return 0;

    struct node_id steward;
    TRY(store_get_steward(control->store, &steward, error));
    if ((*steward.text && !own->steward) ||
        !TRY(claim_stewardship(control, own->generation, error)))
        return 0;
    return step_up(control, own->generation, error);
}

static int catch_up(struct control *control, struct error *error) {
    struct cluster *cluster = control->cluster;
    if (!atomic_exchange(&cluster->out_of_step, false))
        return 0;

    int result = control_recover(control, error);
    if (result < 0)
        cluster->out_of_step = true;
    return result;
}

/* For the sandboxes that were stranded here, and were too busy to be given back as it joined. */
static int take_back_stranded(struct control *control, int64_t generation, struct error *error) {
    if (!TRY(store_has_returnable(control->store, &control->node_id, error)))
        return 0;

    struct node_record own;
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_get_node(control->store, &control->node_id, &own, error));
    if (own.generation == generation)
        TRY(store_return_stranded(control->store, &own.id, error));
    return transaction_commit(&transaction, error);
}

/* One that is drained gets sandboxes again if they were stranded on it. */
static int needs_draining(struct control *control, const struct node_record *own,
                          struct error *error) {
    return own->orders.scheduling == NODE_DRAINED
               ? store_count_node_sandboxes(control->store, &own->id, error)
               : node_scheduling_evicts(own->orders.scheduling);
}

/* Each renewal of the lease pokes it. */
int duties_run(struct control *control, struct deadline *ret_next, struct error *error) {
    struct cluster *cluster = control->cluster;
    *ret_next = DEADLINE_NEVER;
    if (cluster->generation != cluster->steward_generation)
        TRY(step_down(control, error));
    if (!membership_holds(control))
        return 0;

    struct node_record own;
    TRY(store_get_node(control->store, &control->node_id, &own, error));
    if (own.generation != cluster->generation)
        return 0;

    membership_note_orders(control, &own.orders);
    TRY(catch_up(control, error));
    TRY(tend_stewardship(control, &own, error));
    TRY(take_back_stranded(control, own.generation, error));
    if (TRY(needs_draining(control, &own, error)) &&
        TRY(drain_advance(control, &own.orders, error)))
        *ret_next = deadline_in(DRAIN_INTERVAL);
    return 0;
}

int duties_require_stewardship(struct control *control, struct error *error) {
    struct node_record own;
    if (!control->cluster)
        return 0;

    TRY(store_get_node(control->store, &control->node_id, &own, error));
    if (!own.steward || own.generation != control->cluster->steward_generation)
        return error_set(error, ERROR_UNAVAILABLE, "another node has taken over the builds");
    return 0;
}
