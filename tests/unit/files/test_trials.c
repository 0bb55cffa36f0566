#include <time.h>

#include "../unit.h"
#include "control/sandbox_trials.h"
#include "database/both.h"
#include "store/store.h"

static struct sandbox_id add_sandbox(struct store *store, enum sandbox_state state) {
    struct sandbox sandbox = {
        .id = sandbox_id_generate(), .state = state, .request.template = "seed"};
    assert_int_equal(store_add_sandbox(store, &sandbox, NULL), 0);
    return sandbox.id;
}

static bool is_same(const void *wanted, const struct sandbox_id *id) {
    return text_equal(wanted, id->text);
}

static bool is_dear_to_try(const void *dear, const struct sandbox_id *id) {
    clock_t end = clock() + CLOCKS_PER_SEC / 1000 * 2 * TRIALS_BURST;
    while (is_same(dear, id) && clock() < end)
        continue;
    return false;
}

static int look_for(struct sandbox_trials *trials, struct store *store, const char *wanted) {
    struct sandbox_id id;
    int found =
        sandbox_trials_run(trials, store, (struct sandbox_trial){is_same, wanted}, &id, NULL);
    if (found > 0)
        assert_string_equal(id.text, wanted);
    return found;
}

TEST(a_sandbox_is_found_in_any_state) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct sandbox_trials trials = SANDBOX_TRIALS_EMPTY;

    for (size_t i = 0; i < 2 * TRIALS_REMEMBERED; i++)
        assert_int_equal(look_for(&trials, store, add_sandbox(store, i % SANDBOX_DELETED).text), 1);
    assert_int_equal(look_for(&trials, store, sandbox_id_generate().text), 0);
}

TEST(dear_searches_are_rationed_but_shut_no_recent_sandbox_out) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct sandbox_trials trials = SANDBOX_TRIALS_EMPTY;
    struct sandbox_id recent = add_sandbox(store, SANDBOX_RUNNING);
    struct sandbox_id other = add_sandbox(store, SANDBOX_RUNNING);

    assert_int_equal(look_for(&trials, store, recent.text), 1);

    struct sandbox_id id;
    struct sandbox_trial dear = {is_dear_to_try, other.text};
    assert_int_equal(sandbox_trials_run(&trials, store, dear, &id, NULL), 0);

    assert_int_equal(look_for(&trials, store, other.text), -ERROR_BUSY);
    assert_int_equal(look_for(&trials, store, recent.text), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_sandbox_is_found_in_any_state),
        SCRATCH_TEST(dear_searches_are_rationed_but_shut_no_recent_sandbox_out),
    };
    return RUN_ON_BOTH(tests);
}
