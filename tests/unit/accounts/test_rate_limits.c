/* Token buckets, and turns at hashing passwords. */
#include "../unit.h"

#include "api/rate_limits.h"
#include "base/thread.h"
#include "control/accounts/passwords.h"

static int allowed(const struct organisation_id *id, struct rate_limit limit, int64_t now) {
    int count = 0;
    while (count < 10000 && api_limits_count(id, limit, now, NULL) >= 0)
        count++;
    return count;
}

TEST(a_bucket_refills_at_its_rate_up_to_its_burst) {
    struct organisation_id id = organisation_id_generate();
    struct rate_limit limit = {.per_second = 3, .burst = 5};

    assert_int_equal(allowed(&id, limit, 0), 5);
    assert_int_equal(allowed(&id, limit, 333), 0);
    assert_int_equal(allowed(&id, limit, 334), 1);
    assert_int_equal(allowed(&id, limit, 300), 0);
    assert_int_equal(allowed(&id, limit, SECOND), 2);
    assert_int_equal(allowed(&id, limit, 1000 * DAY), 5);
}

TEST(a_lowered_limit_leaves_no_debt) {
    struct organisation_id id = organisation_id_generate();
    struct rate_limit low = {.per_second = 1, .burst = 1};

    assert_int_equal(allowed(&id, (struct rate_limit){1, 1000}, 0), 1000);
    assert_int_equal(allowed(&id, low, 0), 0);
    assert_int_equal(allowed(&id, low, SECOND), 1);
    assert_int_equal(allowed(&id, (struct rate_limit){0}, SECOND), 10000);
}

TEST(organisations_do_not_share_buckets) {
    static struct organisation_id ids[2000];
    struct rate_limit limit = {.per_second = 1, .burst = 2};
    for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
        ids[i] = organisation_id_generate();
        assert_int_equal(allowed(&ids[i], limit, 0), 2);
    }
    for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
        assert_int_equal(allowed(&ids[i], limit, SECOND), 1);
    for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
        assert_int_equal(allowed(&ids[i], limit, HOUR), 2);
}

static void *take_turn(void *ret_taken) {
    AUTO(password_turn_end) struct password_turn turn = {0};
    *(_Atomic int *)ret_taken = password_turn_begin(&turn, NULL) < 0 ? -1 : 1;
    return NULL;
}

TEST(only_so_many_wait_to_hash_and_each_of_those_gets_its_turn) {
    struct password_turn turns[PASSWORD_TURNS_MAX] = {0};
    for (size_t i = 0; i < ARRAY_SIZE(turns); i++)
        assert_int_equal(password_turn_begin(&turns[i], NULL), 0);

    pthread_t threads[PASSWORD_WAITERS_MAX + 1];
    _Atomic int taken[ARRAY_SIZE(threads)] = {0};
    for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
        assert_int_equal(thread_start(take_turn, &taken[i], &threads[i], NULL), 0);

    size_t refused = 0;
    for (; taken[refused] == 0; refused = (refused + 1) % ARRAY_SIZE(threads))
        sched_yield();
    for (size_t i = 0; i < ARRAY_SIZE(turns); i++)
        password_turn_end(&turns[i]);
    for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(taken[i], i == refused ? -1 : 1);
    }
}

TEST(a_process_behind_a_relay_counts_nothing) {
    struct organisation_id id = organisation_id_generate();
    api_limits_disable();
    assert_int_equal(allowed(&id, (struct rate_limit){1, 1}, 0), 10000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bucket_refills_at_its_rate_up_to_its_burst),
        cmocka_unit_test(a_lowered_limit_leaves_no_debt),
        cmocka_unit_test(organisations_do_not_share_buckets),
        cmocka_unit_test(only_so_many_wait_to_hash_and_each_of_those_gets_its_turn),
        cmocka_unit_test(a_process_behind_a_relay_counts_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
