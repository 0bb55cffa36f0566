#include "model/lifetime.h"
#include "unit.h"

#define START (1000 * DAY)

TEST(the_action_is_due_from_the_deadline_until_the_sandbox_rests) {
    struct lifetime lifetime = {IDLE_SUSPEND, .duration = MINUTE};
    assert_int_equal(lifetime_next_deadline(&lifetime), IDLE_NEVER);

    lifetime_run(&lifetime, MINUTE, START);
    assert_int_equal(lifetime_due_action(&lifetime, START + MINUTE - 1), IDLE_NOTHING);
    assert_int_equal(lifetime_due_action(&lifetime, START + MINUTE), IDLE_SUSPEND);

    lifetime_rest(&lifetime, START + MINUTE);
    assert_int_equal(lifetime_due_action(&lifetime, START + 999 * DAY), IDLE_NOTHING);
}

TEST(a_renewal_is_the_first_duration_unless_that_is_short) {
    struct lifetime brief = {IDLE_DELETE, .duration = SECOND};
    struct lifetime ample = {IDLE_DELETE, .duration = HOUR};
    lifetime_renew(&brief, START);
    lifetime_renew(&ample, START);
    assert_int_equal(brief.ends_at, START + LIFETIME_RENEWAL_MIN);
    assert_int_equal(ample.ends_at, START + HOUR);
}

TEST(retention_counts_from_the_first_rest_of_a_row_and_gives_no_deadline_to_a_run) {
    struct lifetime lifetime = {.retention = DAY};
    lifetime_rest(&lifetime, START);
    lifetime_rest(&lifetime, START + HOUR);
    assert_int_equal(lifetime_due_action(&lifetime, START + DAY - 1), IDLE_NOTHING);
    assert_int_equal(lifetime_due_action(&lifetime, START + DAY), IDLE_DELETE);

    lifetime_renew(&lifetime, START + 2 * HOUR);
    assert_int_equal(lifetime_next_deadline(&lifetime), IDLE_NEVER);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_action_is_due_from_the_deadline_until_the_sandbox_rests),
        cmocka_unit_test(a_renewal_is_the_first_duration_unless_that_is_short),
        cmocka_unit_test(
            retention_counts_from_the_first_rest_of_a_row_and_gives_no_deadline_to_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
