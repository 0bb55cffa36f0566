/* What the store lets a worker do, before and after its generation ends. */
#include "unit.h"

#include "database/both.h"
#include "store/cluster/nodes.h"
#include "store/cluster/placements.h"
#include "store/cluster/queue.h"
#include "store/cluster/volumes.h"
#include "store/volumes.h"

#define STARTED_AT 1000

static struct node_record join(struct store *store, struct node_id id) {
    struct node_record node = {.id = id, .name = "worker", .lease = 30000};
    assert_int_equal(store_join_node(store, &node, NULL), 0);
    return node;
}

static int renew(struct store *store, const struct node_record *node) {
    return store_renew_node(store, &node->id, node->generation, &node->report, NULL);
}

/* Gives its create, which waits for that node. */
static struct operation add_sandbox(struct store *store, const struct node_id *node) {
    struct sandbox sandbox = {.id = sandbox_id_generate(), .request = {.template = "seed"}};
    struct operation operation = {operation_id_generate(), OPERATION_CREATE, sandbox.id,
                                  .state = OPERATION_QUEUED};
    assert_int_equal(store_add_sandbox(store, &sandbox, NULL), 0);
    assert_int_equal(store_move_sandbox(store, &sandbox.id, node, NULL), 0);
    assert_int_equal(store_add_routed_operation(store, &operation, NULL), 0);
    return operation;
}

/* Returns whether the node could claim it. */
static bool begin(struct store *store, struct operation *operation,
                  const struct node_record *node) {
    int claimed = store_claim_operation(store, &operation->id, &node->id, node->generation, NULL);
    assert_true(claimed >= 0);
    if (!claimed)
        return false;

    operation->state = OPERATION_RUNNING;
    operation->begun = true;
    operation->started_at = STARTED_AT;
    assert_int_equal(store_update_operation(store, operation, 0, NULL), 0);
    return true;
}

static void end(struct store *store, struct operation *operation) {
    operation->state = OPERATION_SUCCEEDED;
    operation->completed_at = STARTED_AT + 1;
    assert_int_equal(store_update_operation(store, operation, 0, NULL), 0);
}

static int holds(struct store *store, const struct operation *operation,
                 const struct node_record *node) {
    return store_holds_claim(store, &operation->id, &node->id, node->generation, NULL);
}

static struct placement placement_of(struct store *store, const struct operation *operation) {
    struct placement placement;
    assert_int_equal(store_get_placement(store, &operation->sandbox, &placement, NULL), 1);
    return placement;
}

TEST(an_operation_is_claimed_once_and_only_by_its_node) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct node_record own = join(store, node_id_generate());
    struct node_record other = join(store, node_id_generate());
    struct operation operation = add_sandbox(store, &own.id);

    assert_false(begin(store, &operation, &other));
    assert_true(begin(store, &operation, &own));
    assert_false(begin(store, &operation, &own));
    assert_int_equal(holds(store, &operation, &own), 1);
    assert_int_equal(holds(store, &operation, &other), 0);
    end(store, &operation);
    assert_int_equal(holds(store, &operation, &own), 0);
}

TEST(a_worker_that_was_given_up_can_neither_renew_claim_nor_end) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct node_record node = join(store, node_id_generate());
    struct operation running = add_sandbox(store, &node.id);
    struct operation queued = add_sandbox(store, &node.id);
    assert_true(begin(store, &running, &node));

    assert_int_equal(store_give_up_node(store, &node, NULL), 1);
    assert_int_equal(renew(store, &node), 0);
    assert_false(begin(store, &queued, &node));
    assert_int_equal(holds(store, &running, &node), 0);
}

TEST(joining_again_does_not_revive_an_old_claim) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct node_record before = join(store, node_id_generate());
    struct operation operation = add_sandbox(store, &before.id);
    assert_true(begin(store, &operation, &before));

    struct node_record after = join(store, before.id);
    assert_int_equal(renew(store, &before), 0);
    assert_int_equal(holds(store, &operation, &before), 0);
    assert_int_equal(holds(store, &operation, &after), 0);

    assert_int_equal(store_requeue_operation(store, &operation.id, &after.id, NULL), 0);
    assert_false(begin(store, &operation, &before));
    assert_true(begin(store, &operation, &after));
    assert_int_equal(holds(store, &operation, &before), 0);
    assert_int_equal(holds(store, &operation, &after), 1);
}

TEST(a_renewal_or_another_replica_forestalls_giving_up) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct node_record seen = join(store, node_id_generate());
    assert_int_equal(store_pass_stewardship(store, &NODE_NONE, &seen.id, NULL), 1);
    assert_int_equal(renew(store, &seen), 1);
    assert_int_equal(store_give_up_node(store, &seen, NULL), 0);

    struct node_id id = seen.id;
    assert_int_equal(store_get_node(store, &id, &seen, NULL), 0);
    assert_true(seen.steward && !seen.lost);
    assert_int_equal(store_give_up_node(store, &seen, NULL), 1);
    assert_int_equal(store_give_up_node(store, &seen, NULL), 0);
    assert_int_equal(store_get_node(store, &id, &seen, NULL), 0);
    assert_true(!seen.steward && seen.lost);
}

TEST(a_stale_view_places_nothing_on_a_cordoned_or_lost_worker) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct node_record node = join(store, node_id_generate());
    struct sandbox_id id = add_sandbox(store, &NODE_NONE).sandbox;
    struct node_orders cordoned = {.scheduling = NODE_CORDONED};

    assert_int_equal(store_set_node_orders(store, &node.id, &cordoned, NULL), 0);
    assert_int_equal(store_place_sandbox(store, &id, &node.id, node.generation, NULL), 0);
    assert_int_equal(store_set_node_orders(store, &node.id, &node.orders, NULL), 0);
    assert_int_equal(store_place_sandbox(store, &id, &node.id, node.generation, NULL), 1);
    assert_int_equal(store_give_up_node(store, &node, NULL), 1);
    assert_int_equal(store_place_sandbox(store, &id, &node.id, node.generation, NULL), 0);
}

TEST(a_stranded_sandbox_returns_with_its_line_once_nothing_of_that_has_begun) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct node_record home = join(store, node_id_generate());
    struct node_record other = join(store, node_id_generate());
    struct operation waiting = add_sandbox(store, &NODE_NONE);
    struct operation running = add_sandbox(store, &other.id);
    struct placement stranded = {.stranded_on = home.id, .stored.current = true};
    assert_int_equal(store_update_placement(store, &waiting.sandbox, &stranded, NULL), 0);
    assert_int_equal(store_update_placement(store, &running.sandbox, &stranded, NULL), 0);
    assert_true(begin(store, &running, &other));

    assert_int_equal(store_return_stranded(store, &home.id, NULL), 0);
    struct placement returned = placement_of(store, &waiting);
    assert_string_equal(returned.node.text, home.id.text);
    assert_false(*returned.stranded_on.text || returned.stored.current);
    assert_true(begin(store, &waiting, &home));
    assert_int_equal(holds(store, &running, &other), 1);
    assert_int_equal(store_has_returnable(store, &home.id, NULL), 0);

    end(store, &running);
    assert_int_equal(store_has_returnable(store, &home.id, NULL), 1);
    assert_int_equal(store_return_stranded(store, &home.id, NULL), 0);
    returned = placement_of(store, &running);
    assert_string_equal(returned.node.text, home.id.text);
}

TEST(a_copy_is_needed_from_its_upload_until_another_replaces_it) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct node_record node = join(store, node_id_generate());
    struct operation operation = add_sandbox(store, &node.id);
    struct placement placement = {0};
    char *item = placement.stored.item;
    snprintf(item, STORED_ITEM_SIZE, "%s.1", operation.id.text);

    assert_true(begin(store, &operation, &node));
    assert_int_equal(store_needs_item(store, item, NULL), 1);
    end(store, &operation);
    assert_int_equal(store_needs_item(store, item, NULL), 0);
    assert_int_equal(store_update_placement(store, &operation.sandbox, &placement, NULL), 0);
    assert_int_equal(store_needs_item(store, item, NULL), 1);
}

static int64_t volumes_settled_by(struct store *store, int64_t moment) {
    assert_int_equal(store_limit_to_volume_writes(store, &moment, NULL), 0);
    return moment;
}

TEST(volumes_are_not_settled_while_their_writers_operation_runs) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct node_record node = join(store, node_id_generate());
    struct operation operation = add_sandbox(store, &node.id);
    assert_true(begin(store, &operation, &node));
    assert_int_equal(volumes_settled_by(store, 5000), 5000);

    struct volume volume = {.id = volume_id_generate(), .size_gib = 1};
    struct volume_mount mount = {.volume = volume.id, .path = "/data", .writable = true};
    struct sandbox writer = {.id = operation.sandbox, .request.mounts = {&mount, 1}};
    assert_int_equal(store_add_volume(store, &volume, NULL), 0);
    assert_int_equal(store_add_volume_holder(store, &writer, NULL), 0);
    assert_int_equal(volumes_settled_by(store, 5000), STARTED_AT);
    end(store, &operation);
    assert_int_equal(volumes_settled_by(store, 5000), 5000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_operation_is_claimed_once_and_only_by_its_node),
        SCRATCH_TEST(a_worker_that_was_given_up_can_neither_renew_claim_nor_end),
        SCRATCH_TEST(joining_again_does_not_revive_an_old_claim),
        SCRATCH_TEST(a_renewal_or_another_replica_forestalls_giving_up),
        SCRATCH_TEST(a_stale_view_places_nothing_on_a_cordoned_or_lost_worker),
        SCRATCH_TEST(a_stranded_sandbox_returns_with_its_line_once_nothing_of_that_has_begun),
        SCRATCH_TEST(a_copy_is_needed_from_its_upload_until_another_replaces_it),
        SCRATCH_TEST(volumes_are_not_settled_while_their_writers_operation_runs),
    };
    return RUN_ON_POSTGRES(tests);
}
