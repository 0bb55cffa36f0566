/* From stored rules, releases and tags to the pools that they call for. */
#include "unit.h"

#include "base/clock.h"
#include "control/pool_plan.h"
#include "database/both.h"
#include "store/catalog.h"
#include "store/pools.h"

static const struct resources size = {1, 512, 10240};

static struct store *open_store(void **state) {
    struct store *store = open_test_store(state);
    assert_int_equal(store_put_template(store, &(struct template){.name = "web"}, NULL), 0);
    return store;
}

/* Each is newer than the last. */
static struct digest publish(struct store *store, const char *content, const char *tag) {
    for (int64_t start = clock_wall(); clock_wall() == start;) {
    }
    const struct template_release release = {digest_of_text(content), "app"};
    assert_int_equal(store_publish_template(store, "web", tag, &release, NULL), 0);
    return release.digest;
}

static struct pool_rule put(struct store *store, struct pool_rule rule) {
    id_generate(rule.kind == POOL_POLICY ? "policy_" : "pool_", rule.id);
    text_copy(rule.template, sizeof rule.template, "web");
    rule.size = rule.size.vcpu ? rule.size : size;
    rule.enabled = true;
    assert_int_equal(store_put_pool_rule(store, &rule, NULL), 0);
    return rule;
}

static void disable(struct store *store, struct pool_rule rule) {
    rule.enabled = false;
    assert_int_equal(store_put_pool_rule(store, &rule, NULL), 0);
}

static void make_plan(struct store *store, struct pool_plan *plan, size_t count) {
    pool_plan_clear(plan);
    assert_int_equal(pool_plan_make(store, plan, NULL), 0);
    assert_int_equal(plan->count, count);
}

/* `obstacle` is NULL for one that is ordered. */
static void expect(const struct pool_entry *entry, struct pool_rule rule, struct digest release,
                   const char *obstacle) {
    assert_string_equal(entry->rule.id, rule.id);
    assert_string_equal(entry->status.order.release.digest.text, release.text);
    assert_int_equal(entry->status.ordered, obstacle == NULL);
    assert_non_null(strstr(entry->status.obstacle, obstacle ?: ""));
}

static bool has_release(struct store *store, struct digest digest) {
    AUTO(release_record_clear) struct release_record record = {0};
    return store_get_release(store, "web", &digest, &record, NULL) == 0;
}

TEST(a_pool_waits_for_the_latest_release_and_then_follows_it) {
    AUTO(store_free) struct store *store = open_store(state);
    AUTO(pool_plan_clear) struct pool_plan plan = {0};
    struct pool_rule pool =
        put(store,
            (struct pool_rule){.ready_min = 3, .ready_max = 3, .per_second = 4, .warming_max = 5});
    publish(store, "trial", "canary");
    make_plan(store, &plan, 1);
    expect(plan.items, pool, (struct digest){0}, "no release tagged \"latest\"");

    publish(store, "first", "latest");
    struct digest second = publish(store, "second", "latest");
    make_plan(store, &plan, 1);
    expect(plan.items, pool, second, NULL);

    const struct pool_order *order = &plan.items->status.order;
    assert_string_equal(order->release.user, "app");
    assert_memory_equal(&order->resources, &size, sizeof size);
    assert_true(order->ready_min == 3 && order->ready_max == 3);
    assert_true(order->per_second == 4 && order->warming_max == 5);
}

TEST(a_policy_covers_the_newest_releases_while_it_is_enabled) {
    AUTO(store_free) struct store *store = open_store(state);
    AUTO(pool_plan_clear) struct pool_plan plan = {0};
    struct pool_rule policy = put(store, (struct pool_rule){.kind = POOL_POLICY, .releases = 2});
    make_plan(store, &plan, 1);
    expect(plan.items, policy, (struct digest){0}, "no release");

    publish(store, "first", "latest");
    struct digest second = publish(store, "second", "latest");
    struct digest third = publish(store, "third", "canary");
    make_plan(store, &plan, 2);
    expect(&plan.items[0], policy, third, NULL);
    expect(&plan.items[1], policy, second, NULL);

    disable(store, policy);
    make_plan(store, &plan, 0);
}

TEST(a_pin_comes_before_a_pool_that_follows_and_that_before_a_policy) {
    AUTO(store_free) struct store *store = open_store(state);
    AUTO(pool_plan_clear) struct pool_plan plan = {0};
    struct digest release = publish(store, "only", "latest");
    struct pool_rule policy = put(store, (struct pool_rule){.kind = POOL_POLICY, .releases = 1});
    struct pool_rule following = put(store, (struct pool_rule){0});
    struct pool_rule larger = put(store, (struct pool_rule){.size = {1, 512, 20480}});
    struct pool_rule pinned = put(store, (struct pool_rule){.pin = release});
    make_plan(store, &plan, 4);
    expect(&plan.items[0], pinned, release, NULL);
    expect(&plan.items[1], following, release, pinned.id);
    expect(&plan.items[2], larger, release, NULL);
    expect(&plan.items[3], policy, release, pinned.id);

    disable(store, pinned);
    make_plan(store, &plan, 4);
    expect(&plan.items[0], pinned, release, "");
    expect(&plan.items[1], following, release, NULL);
    expect(&plan.items[3], policy, release, following.id);
}

TEST(the_nodes_figures_go_to_the_rule_in_force_or_else_to_demand) {
    AUTO(store_free) struct store *store = open_store(state);
    AUTO(pool_plan_clear) struct pool_plan plan = {0};
    struct digest release = publish(store, "only", "latest");
    disable(store, put(store, (struct pool_rule){.pin = release}));
    put(store, (struct pool_rule){0});
    make_plan(store, &plan, 2);

    const struct pool_status statuses[] = {
        {.order = {{release, ""}, size}, .ordered = true, .hits = 1},
        {.order = {{release, ""}, {2, 512, 10240}, .ready_max = 8}, .hits = 2},
        {.order = {{digest_of_text("deleted"), ""}, size}, .hits = 3},
    };
    for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
        assert_int_equal(pool_plan_add_status(store, &plan, &statuses[i], NULL), 0);

    assert_int_equal(plan.count, 4);
    for (size_t i = 0; i < plan.count; i++)
        assert_int_equal(plan.items[i].status.hits, i);
    assert_true(plan.items[2].rule.kind == POOL_DEMAND && plan.items[2].rule.ready_max == 8);
    assert_string_equal(plan.items[2].rule.template, "web");
    assert_string_equal(plan.items[3].rule.template, "");
}

TEST(a_pinned_release_is_pruned_only_once_its_pool_is_disabled) {
    AUTO(store_free) struct store *store = open_store(state);
    AUTO(pool_plan_clear) struct pool_plan plan = {0};
    struct digest first = publish(store, "first", "latest");
    struct digest second = publish(store, "second", "latest");
    publish(store, "third", "latest");
    struct pool_rule pinned = put(store, (struct pool_rule){.pin = first});
    put(store, (struct pool_rule){0});
    assert_int_equal(store_prune_releases(store, "web", 0, NULL), 0);
    assert_true(has_release(store, first) && !has_release(store, second));

    disable(store, pinned);
    assert_int_equal(store_prune_releases(store, "web", 0, NULL), 0);
    assert_false(has_release(store, first));
    make_plan(store, &plan, 1);

    assert_int_equal(store_remove_template(store, "web", NULL), 0);
    make_plan(store, &plan, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_pool_waits_for_the_latest_release_and_then_follows_it),
        SCRATCH_TEST(a_policy_covers_the_newest_releases_while_it_is_enabled),
        SCRATCH_TEST(a_pin_comes_before_a_pool_that_follows_and_that_before_a_policy),
        SCRATCH_TEST(the_nodes_figures_go_to_the_rule_in_force_or_else_to_demand),
        SCRATCH_TEST(a_pinned_release_is_pruned_only_once_its_pool_is_disabled),
    };
    return RUN_ON_BOTH(tests);
}
