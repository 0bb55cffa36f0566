#include "model/demand.h"
#include "unit.h"

#define START (1000 * DAY)
#define MOST 8

static struct demand after_misses(unsigned count) {
    struct demand demand = {0};
    for (unsigned i = 0; i < count; i++)
        demand_note_miss(&demand, demand.wanted, MOST, START);
    demand_age(&demand, START);
    return demand;
}

TEST(each_miss_adds_one_up_to_the_most) {
    assert_int_equal(after_misses(0).wanted, 0);
    assert_int_equal(after_misses(3).wanted, 3);
    assert_int_equal(after_misses(100).wanted, MOST);
}

TEST(miss_adds_to_a_minimum_that_was_not_enough) {
    struct demand demand = {0};
    demand_note_miss(&demand, 4, MOST, START);
    assert_int_equal(demand.wanted, 5);
}

TEST(pool_that_may_keep_none_wants_none) {
    struct demand demand = {0};
    demand_note_miss(&demand, 0, 0, START);
    assert_int_equal(demand.wanted, 0);
    assert_int_equal(demand_age(&demand, START).at, DEADLINE_NEVER.at);
}

TEST(unused_pool_halves_each_period_and_keeps_its_last_for_long) {
    struct demand demand = after_misses(MOST);
    assert_int_equal(demand_age(&demand, START + DEMAND_PERIOD - 1).at, START + DEMAND_PERIOD);
    assert_int_equal(demand.wanted, MOST);

    static const unsigned expected[] = {4, 2, 1, 1};
    for (int64_t i = 0; i < (int64_t)ARRAY_SIZE(expected); i++) {
        demand_age(&demand, START + (i + 1) * DEMAND_PERIOD);
        assert_int_equal(demand.wanted, expected[i]);
    }

    assert_int_equal(demand_age(&demand, START + DEMAND_MEMORY).at, DEADLINE_NEVER.at);
    assert_int_equal(demand.wanted, 0);
}

TEST(only_what_was_spare_all_through_a_period_is_given_up) {
    struct demand demand = after_misses(MOST);
    demand_note_hit(&demand, 0, START + 1);
    demand_note_hit(&demand, MOST - 1, START + 2);
    demand_age(&demand, START + DEMAND_PERIOD);
    assert_int_equal(demand.wanted, MOST);

    demand_note_hit(&demand, 4, START + DEMAND_PERIOD + 1);
    demand_age(&demand, START + 2 * DEMAND_PERIOD);
    assert_int_equal(demand.wanted, MOST - 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_miss_adds_one_up_to_the_most),
        cmocka_unit_test(miss_adds_to_a_minimum_that_was_not_enough),
        cmocka_unit_test(pool_that_may_keep_none_wants_none),
        cmocka_unit_test(unused_pool_halves_each_period_and_keeps_its_last_for_long),
        cmocka_unit_test(only_what_was_spare_all_through_a_period_is_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
