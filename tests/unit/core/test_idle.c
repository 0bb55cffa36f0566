#include "model/idle.h"
#include "unit.h"

#define START (1000 * DAY)

static const struct activity at_start = {START, START, 0};

static const struct idle_policy ladder = {
    .stage_count = 4,
    .stages = {{IDLE_SINCE_ACCESS, IDLE_PAUSE, MINUTE},
               {IDLE_SINCE_ACCESS, IDLE_SUSPEND, HOUR},
               {IDLE_SINCE_ACCESS, IDLE_STOP, DAY},
               {IDLE_SINCE_ACCESS, IDLE_DELETE, 7 * DAY}},
};

TEST(each_state_waits_for_the_first_stage_that_would_take_it_further) {
    const struct {
        enum sandbox_state state;
        int64_t after;
    } cases[] = {{SANDBOX_RUNNING, MINUTE},
                 {SANDBOX_PAUSED, HOUR},
                 {SANDBOX_SUSPENDED, DAY},
                 {SANDBOX_STOPPED, 7 * DAY},
                 {SANDBOX_FAILED, 7 * DAY}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        int64_t deadline = idle_next_deadline(&ladder, &at_start, cases[i].state);
        assert_int_equal(deadline, START + cases[i].after);
        assert_int_equal(idle_due_action(&ladder, &at_start, cases[i].state, deadline - 1),
                         IDLE_NOTHING);
        assert_int_not_equal(idle_due_action(&ladder, &at_start, cases[i].state, deadline),
                             IDLE_NOTHING);
    }
}

TEST(after_a_long_absence_the_strongest_stage_is_carried_out) {
    assert_int_equal(idle_due_action(&ladder, &at_start, SANDBOX_RUNNING, START + 2 * HOUR),
                     IDLE_SUSPEND);
}

TEST(the_default_suspends_once_and_never_wakes) {
    struct idle_policy policy = idle_policy_default();
    assert_int_equal(idle_next_deadline(&policy, &at_start, SANDBOX_RUNNING), START + 6 * HOUR);
    assert_int_equal(idle_next_deadline(&policy, &at_start, SANDBOX_SUSPENDED), IDLE_NEVER);
    assert_false(idle_policy_wakes(&policy, IDLE_SINCE_COMMAND));
}

TEST(a_guest_keeps_itself_awake_only_as_long_as_the_extension) {
    struct idle_policy policy = {.stage_count = 1,
                                 .stages = {{IDLE_SINCE_GUEST, IDLE_SUSPEND, MINUTE}}};
    struct activity busy = {START, START, START + DAY};
    assert_int_equal(idle_next_deadline(&policy, &busy, SANDBOX_RUNNING), START + DAY + MINUTE);
    policy.guest_extension = HOUR;
    assert_int_equal(idle_next_deadline(&policy, &busy, SANDBOX_RUNNING), START + HOUR + MINUTE);
}

TEST(a_little_background_work_is_not_activity) {
    const struct guest_sample before = {START, 5000000, 1000};
    assert_false(
        idle_guest_was_busy(&before, &(struct guest_sample){START + MINUTE, 5600000, 9000}));
    assert_true(
        idle_guest_was_busy(&before, &(struct guest_sample){START + MINUTE, 7000000, 1000}));
    assert_true(
        idle_guest_was_busy(&before, &(struct guest_sample){START + MINUTE, 5000000, 99000}));
}

TEST(only_a_policy_may_stop_a_sandbox_that_is_at_rest) {
    assert_null(lifecycle_transition(OPERATION_STOP, SANDBOX_SUSPENDED));
    assert_int_equal(lifecycle_transition_when_idle(OPERATION_STOP, SANDBOX_SUSPENDED)->to,
                     SANDBOX_STOPPED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_state_waits_for_the_first_stage_that_would_take_it_further),
        cmocka_unit_test(after_a_long_absence_the_strongest_stage_is_carried_out),
        cmocka_unit_test(the_default_suspends_once_and_never_wakes),
        cmocka_unit_test(a_guest_keeps_itself_awake_only_as_long_as_the_extension),
        cmocka_unit_test(a_little_background_work_is_not_activity),
        cmocka_unit_test(only_a_policy_may_stop_a_sandbox_that_is_at_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
