/* Choosing a worker for a sandbox. */
#include "unit.h"

#include "base/text.h"
#include "model/placement.h"

static const struct placement_need need = {
    .resources = {2, 512, 10240},
    .wants_vm = true,
    .takes_pool_slot = true,
    .runtime = "",
    .platform = "",
    .release = {"0123456789abcdef"},
    .cached_on = {"cached"},
};

/* The weightiest is last. */
enum merit {
    LESS_PROMISED,
    TEMPLATE,
    SNAPSHOT,
    POOL_SLOT,
    CALM,
    ROOM,
    MERIT_COUNT
};

#define HAS(merit) (1U << (merit))
#define ALL_MERITS (HAS(MERIT_COUNT) - 1)

static struct node_record worker(unsigned merits) {
    struct node_record node = {
        .report = {
            .ready = true,
            .platform = "qemu/a",
            .runtime = "qemu",
            .cpus = 2,
            .operations = merits & HAS(CALM) ? 7 : 8,
            .memory_mib = 8192,
            .promised_mib = merits & HAS(LESS_PROMISED) ? 1024 : 2048,
            .spare_mib = merits & HAS(ROOM) ? 4096 : 0,
            .pool_count = 1,
            .pools = {{"0123456789ab", need.resources, merits & HAS(POOL_SLOT) ? 1 : 0}},
            .release_count = merits & HAS(TEMPLATE) ? 2 : 1,
            .releases = {"ffffffffffff", "0123456789ab"},
        }};
    text_copy(node.id.text, sizeof node.id.text, merits & HAS(SNAPSHOT) ? "cached" : "other");
    return node;
}

TEST(the_weightiest_merit_that_differs_decides) {
    for (unsigned own = 0; own <= ALL_MERITS; own++) {
        for (unsigned others = 0; others <= ALL_MERITS; others++) {
            struct node_record node = worker(own);
            struct node_record other = worker(others);
            if (placement_prefers(&node, &other, &need) != (own > others))
                fail_msg("merits %#x against %#x", own, others);
        }
    }
}

TEST(only_a_ready_and_schedulable_worker_is_admitted) {
    struct node_record node = worker(0);
    for (enum node_scheduling each = 0; each < NODE_SCHEDULING_COUNT; each++) {
        node.orders.scheduling = each;
        assert_int_equal(placement_admits(&node, &need), each == NODE_SCHEDULABLE);
    }

    node = worker(ALL_MERITS);
    node.lost = true;
    assert_false(placement_admits(&node, &need));
    node = worker(ALL_MERITS);
    node.report.ready = false;
    assert_false(placement_admits(&node, &need));
}

TEST(a_runtime_and_a_platform_are_demands) {
    struct node_record node = worker(ALL_MERITS);
    struct placement_need strict = need;
    strict.runtime = "qemu";
    strict.platform = "qemu/a";
    assert_true(placement_admits(&node, &strict));

    strict.platform = "qemu/b";
    assert_false(placement_admits(&node, &strict));
    strict.platform = "";
    strict.runtime = "firecracker";
    assert_false(placement_admits(&node, &strict));
}

TEST(room_is_memory_cpus_and_disk_and_only_a_vm_needs_it) {
    struct node_report exact = worker(ALL_MERITS).report;
    exact.promised_mib = exact.memory_mib - need.resources.memory_mib;
    assert_true(placement_fits(&exact, &need));

    struct node_report lacking[] = {exact, exact, exact, exact};
    lacking[0].promised_mib++;
    lacking[1].cpus--;
    lacking[2].short_of_disk = true;
    lacking[3].spare_mib = 0;
    struct placement_need at_rest = need;
    at_rest.wants_vm = false;
    for (size_t i = 0; i < ARRAY_SIZE(lacking); i++) {
        assert_false(placement_fits(&lacking[i], &need));
        assert_true(placement_fits(&lacking[i], &at_rest));
    }
}

TEST(a_pool_slot_serves_one_create_of_its_template_and_size) {
    struct node_record pooled = worker(HAS(ROOM) | HAS(POOL_SLOT));
    struct node_record emptier = worker(HAS(ROOM) | HAS(LESS_PROMISED));
    struct placement_need others[] = {need, need, need};
    others[0].takes_pool_slot = false;
    others[1].resources.memory_mib *= 2;
    others[2].release.text[0] = '9';
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        assert_false(placement_prefers(&pooled, &emptier, &others[i]));

    assert_true(placement_prefers(&pooled, &emptier, &need));
    placement_count(&pooled, &need);
    assert_false(placement_prefers(&pooled, &emptier, &need));
}

TEST(a_burst_between_two_reports_is_shared_by_size) {
    struct node_record nodes[] = {worker(HAS(ROOM)), worker(HAS(ROOM))};
    nodes[1].report.memory_mib *= 2;
    nodes[0].report.promised_mib = nodes[1].report.promised_mib = 0;

    int counts[2] = {0};
    for (int i = 0; i < 12; i++) {
        size_t best = placement_prefers(&nodes[1], &nodes[0], &need);
        placement_count(&nodes[best], &need);
        counts[best]++;
    }
    assert_int_equal(counts[0], 4);
    assert_int_equal(counts[1], 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_weightiest_merit_that_differs_decides),
        cmocka_unit_test(only_a_ready_and_schedulable_worker_is_admitted),
        cmocka_unit_test(a_runtime_and_a_platform_are_demands),
        cmocka_unit_test(room_is_memory_cpus_and_disk_and_only_a_vm_needs_it),
        cmocka_unit_test(a_pool_slot_serves_one_create_of_its_template_and_size),
        cmocka_unit_test(a_burst_between_two_reports_is_shared_by_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
