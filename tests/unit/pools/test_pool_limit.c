/* The bound on stored pools and policies. */
#include "unit.h"

#include "control/internal.h"
#include "control/pools.h"
#include "database/both.h"
#include "store/catalog.h"
#include "store/pools.h"

static struct pool_rule rule_of(unsigned disk_mib) {
    return (struct pool_rule){.template = "web", .size = {1, 512, disk_mib}, .enabled = true};
}

static void fill(struct store *store, struct pool_rule rules[POOL_RULES_MAX]) {
    AUTO(transaction_end) struct transaction transaction = {0};
    assert_int_equal(transaction_begin(store, STORE_LAZY, &transaction, NULL), 0);
    assert_int_equal(store_put_template(store, &(struct template){.name = "web"}, NULL), 0);
    for (unsigned i = 0; i < POOL_RULES_MAX; i++) {
        rules[i] = rule_of(i + 1);
        id_generate("pool_", rules[i].id);
        assert_int_equal(store_put_pool_rule(store, &rules[i], NULL), 0);
    }
    assert_int_equal(transaction_commit(&transaction, NULL), 0);
}

TEST(past_the_limit_only_the_rule_that_has_been_disabled_longest_gives_way) {
    AUTO(store_free) struct store *store = NULL;
    struct pool_rule rules[POOL_RULES_MAX];
    store = open_test_store(state);
    fill(store, rules);

    /* It gives no orders, so it needs no node. */
    struct control control = {
        .store = store, .phase = CONTROL_READY, .ordering = PTHREAD_MUTEX_INITIALIZER};
    struct error error;
    struct pool_rule extra = rule_of(POOL_RULES_MAX + 1);
    struct pool_rule again = rule_of(1);
    assert_int_equal(control_put_pool_rule(&control, &extra, &error), -ERROR_QUOTA);
    assert_int_equal(control_put_pool_rule(&control, &again, &error), 0);
    assert_string_equal(again.id, rules[0].id);

    rules[7].enabled = false;
    assert_int_equal(store_put_pool_rule(store, &rules[7], NULL), 0);
    assert_int_equal(control_disable_pool_rule(&control, rules[3].id, &error), 0);
    assert_int_equal(control_put_pool_rule(&control, &extra, &error), 0);
    assert_int_equal(control_disable_pool_rule(&control, rules[7].id, &error), -ERROR_NOT_FOUND);
    assert_int_equal(control_disable_pool_rule(&control, rules[3].id, &error), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(past_the_limit_only_the_rule_that_has_been_disabled_longest_gives_way),
    };
    return RUN_ON_BOTH(tests);
}
