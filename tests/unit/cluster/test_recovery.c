/* What a replica makes of a lost worker's sandboxes. */
#include "unit.h"

#include "control/cluster/internal.h"
#include "database/both.h"
#include "store/cluster/nodes.h"
#include "store/cluster/placements.h"

#define STORED_AT 1000

/* It is not started, so it watches only when a test says so. */
static struct control *replica_of(struct store *store) {
    static const struct key key;
    static const struct cluster_settings cluster = {.is_replica = true, .runtime = ""};
    const struct control_settings settings = {.key = &key, .cluster = &cluster};
    struct control *control = NULL;
    assert_int_equal(control_new(store, NULL, &settings, &control, NULL), 0);
    return control;
}

static void watch(struct control *control) {
    assert_int_equal(fleet_watch(control, &(struct deadline){0}, &(struct error){0}), 0);
}

static struct node_record join(struct store *store) {
    struct node_record node = {.id = node_id_generate(), .name = "worker"};
    assert_int_equal(store_join_node(store, &node, NULL), 0);
    return node;
}

static struct sandbox_id add_sandbox(struct store *store, const struct node_record *node,
                                     enum sandbox_state state, struct stored_copy stored) {
    struct sandbox sandbox = {
        .id = sandbox_id_generate(), .state = state, .request = {.template = "seed"}};
    struct placement placement = {.stored = stored};
    assert_int_equal(store_add_sandbox(store, &sandbox, NULL), 0);
    assert_int_equal(store_move_sandbox(store, &sandbox.id, &node->id, NULL), 0);
    assert_int_equal(store_update_placement(store, &sandbox.id, &placement, NULL), 0);
    return sandbox.id;
}

TEST(each_sandbox_goes_back_to_what_is_stored_of_it) {
    static const struct {
        enum sandbox_state before;
        struct stored_copy stored;
        enum sandbox_state after;
        bool goes_back;
        bool runs_again;
    } cases[] = {
        {SANDBOX_SUSPENDED, {"op_a.1", STORED_AT, true, true}, SANDBOX_SUSPENDED, false, false},
        {SANDBOX_RUNNING, {"op_b.1", STORED_AT, true, false}, SANDBOX_SUSPENDED, true, true},
        {SANDBOX_RUNNING, {"op_c.1", STORED_AT, false, false}, SANDBOX_STOPPED, true, true},
        {SANDBOX_PAUSED, {"op_d.1", STORED_AT, true, false}, SANDBOX_SUSPENDED, true, false},
        {SANDBOX_RUNNING, {"", 0, false, false}, SANDBOX_FAILED, false, false},
    };
    AUTO(store_free) struct store *store = open_test_store(state);
    struct node_record node = join(store);
    struct sandbox_id ids[ARRAY_SIZE(cases)];
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        ids[i] = add_sandbox(store, &node, cases[i].before, cases[i].stored);

    struct control *control = replica_of(store);
    assert_int_equal(store_give_up_node(store, &node, NULL), 1);
    watch(control);
    control_free(control);

    assert_int_equal(store_count_node_sandboxes(store, &node.id, NULL), 0);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO(sandbox_clear) struct sandbox sandbox = {0};
        struct placement placement;
        assert_int_equal(store_get_sandbox(store, &ids[i], &sandbox, NULL), 0);
        assert_int_equal(store_get_placement(store, &ids[i], &placement, NULL), 1);
        assert_int_equal(sandbox.state, cases[i].after);
        assert_int_equal(sandbox.recovered_from, cases[i].goes_back ? STORED_AT : 0);
        assert_int_equal(store_is_busy(store, &ids[i], NULL), cases[i].runs_again);
        assert_string_equal(placement.stranded_on.text,
                            cases[i].after == SANDBOX_FAILED ? node.id.text : "");
    }
}

TEST(a_damaged_record_keeps_no_other_worker_from_being_given_up) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct node_record lost = join(store);
    add_sandbox(store, &lost, SANDBOX_RUNNING, (struct stored_copy){0});
    assert_true(run_directly(test_database_url, "UPDATE sandboxes SET state = 'nonsense'"));
    assert_int_equal(store_give_up_node(store, &lost, NULL), 1);
    struct node_record silent = join(store);
    add_sandbox(store, &silent, SANDBOX_RUNNING, (struct stored_copy){0});

    struct control *control = replica_of(store);
    struct deadline deadline = deadline_in(20 * SECOND);
    while (store_count_node_sandboxes(store, &silent.id, NULL) > 0 && !deadline_passed(deadline)) {
        watch(control);
        poll(NULL, 0, 100);
    }
    control_free(control);

    assert_int_equal(store_count_node_sandboxes(store, &silent.id, NULL), 0);
    assert_int_equal(store_count_node_sandboxes(store, &lost.id, NULL), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_sandbox_goes_back_to_what_is_stored_of_it),
        SCRATCH_TEST(a_damaged_record_keeps_no_other_worker_from_being_given_up),
    };
    return RUN_ON_POSTGRES(tests);
}
