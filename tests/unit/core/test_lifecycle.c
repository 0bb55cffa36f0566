#include "model/lifecycle.h"
#include "unit.h"

static bool is_settled(enum sandbox_state state) {
    return state == SANDBOX_RUNNING || state == SANDBOX_PAUSED || state == SANDBOX_SUSPENDED ||
           state == SANDBOX_STOPPED || state == SANDBOX_FAILED || state == SANDBOX_DELETED;
}

TEST(every_transition_passes_through_a_passing_state_to_a_settled_one) {
    size_t count = 0;
    for (enum operation_kind kind = 0; kind < OPERATION_KIND_COUNT; kind++) {
        for (enum sandbox_state from = 0; from < SANDBOX_STATE_COUNT; from++) {
            const struct transition *transition = lifecycle_transition(kind, from);
            if (!transition || transition->to == SANDBOX_UNCHANGED)
                continue;
            count++;
            assert_false(is_settled(transition->through));
            assert_true(is_settled(transition->to));
            if (kind == OPERATION_CHECKPOINT || kind == OPERATION_ROLLBACK)
                continue;
            assert_false(lifecycle_already_holds(kind, from));
            assert_int_equal(sandbox_state_leads_to_running(transition->through),
                             transition->to == SANDBOX_RUNNING);
        }
    }
    assert_true(count > SANDBOX_STATE_COUNT);
}

TEST(a_sandbox_can_be_deleted_in_any_state_and_nothing_follows_that) {
    for (enum sandbox_state from = 0; from < SANDBOX_DELETED; from++)
        assert_non_null(lifecycle_transition(OPERATION_DELETE, from));
    for (enum operation_kind kind = 0; kind < OPERATION_KIND_COUNT; kind++)
        assert_null(lifecycle_transition(kind, SANDBOX_DELETED));
}

TEST(the_remedy_for_a_settled_state_gets_the_sandbox_running) {
    const enum sandbox_state states[] = {SANDBOX_PAUSED, SANDBOX_SUSPENDED, SANDBOX_STOPPED};
    for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
        enum operation_kind kind = OPERATION_KIND_COUNT;
        assert_true(operation_kind_parse(sandbox_state_remedy(states[i]), &kind));
        assert_int_equal(lifecycle_transition(kind, states[i])->to, SANDBOX_RUNNING);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_transition_passes_through_a_passing_state_to_a_settled_one),
        cmocka_unit_test(a_sandbox_can_be_deleted_in_any_state_and_nothing_follows_that),
        cmocka_unit_test(the_remedy_for_a_settled_state_gets_the_sandbox_running),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
