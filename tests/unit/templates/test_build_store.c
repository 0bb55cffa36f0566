/* The bounds on builds' records and logs. */
#include "unit.h"

#include "database/both.h"
#include "store/builds.h"

#define LINE_LENGTH (KIB - BUILD_LINE_OVERHEAD)

static struct build_id add_build(struct store *store, int64_t completed_at) {
    struct build_job job = {.id = build_id_generate(), .template = "t"};
    struct build_plan plan = {.recipe = "{}", .profiles = ""};
    assert_int_equal(store_add_build(store, &job, &plan, NULL), 0);
    job.completed_at = completed_at;
    assert_int_equal(store_update_build(store, &job, NULL), 0);
    return job.id;
}

static bool has_build(struct store *store, struct build_id id) {
    AUTO(build_job_clear) struct build_job job = {0};
    return store_get_build(store, &id, &job, NULL) == 0;
}

static void a_log_keeps_its_end_and_its_numbers(void **state) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct build_id id = add_build(store, 0);
    char text[LINE_LENGTH + 1] = {0};
    memset(text, 'x', LINE_LENGTH);

    AUTO(transaction_end) struct transaction transaction = {0};
    const size_t kept = BUILD_LOG_SIZE_MAX / KIB;
    assert_int_equal(transaction_begin(store, STORE_LAZY, &transaction, NULL), 0);
    for (size_t i = 0; i < kept + 5; i++)
        assert_int_equal(
            store_add_build_lines(store, &id, &(struct build_line){.text = text}, 1, NULL), 0);

    AUTO(build_lines_clear) struct build_lines lines = {0};
    assert_int_equal(store_list_build_lines(store, &id, 0, kept, &lines, NULL), 0);
    assert_int_equal(lines.count, kept);
    assert_int_equal(lines.items[0].sequence, 6);
    assert_false(lines.more);
}

static void only_finished_builds_expire_and_the_oldest_go_first(void **state) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct build_id unfinished = add_build(store, 0);
    struct build_id newest = add_build(store, 30);
    struct build_id older = add_build(store, 20);
    struct build_id oldest = add_build(store, 10);

    assert_int_equal(store_expire_builds(store, 15, 100, NULL), 0);
    assert_true(has_build(store, older) && !has_build(store, oldest));
    assert_int_equal(store_expire_builds(store, 0, 1, NULL), 0);
    assert_true(has_build(store, newest) && !has_build(store, older));
    assert_true(has_build(store, unfinished));

    AUTO(build_plan_clear) struct build_plan plan = {0};
    assert_int_equal(store_get_build_plan(store, &newest, &plan, NULL), -ERROR_NOT_FOUND);
    assert_int_equal(store_get_build_plan(store, &unfinished, &plan, NULL), 0);
}

static void only_the_newest_reservations_are_kept_and_each_is_taken_once(void **state) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct build_job jobs[3];
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
        jobs[i] = (struct build_job){.id = build_id_generate(), .template = "t"};
        assert_int_equal(store_add_reservation(store, &jobs[i], 2, NULL), 0);
    }

    assert_int_equal(store_take_reservation(store, &jobs[0].id, NULL), -ERROR_CONFLICT);
    assert_int_equal(store_take_reservation(store, &jobs[1].id, NULL), 0);
    assert_int_equal(store_take_reservation(store, &jobs[1].id, NULL), -ERROR_CONFLICT);
}

static void only_the_newest_upload_keys_are_kept(void **state) {
    AUTO(store_free) struct store *store = open_test_store(state);
    static const char *const keys[] = {"a", "b", "a", "c"};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        struct digest blob = {{(char)('0' + i)}};
        assert_int_equal(store_put_upload_key(store, "t", keys[i], &blob, 2, NULL), 0);
    }

    struct digest found;
    assert_int_equal(store_find_upload_key(store, "t", "b", &found, NULL), 0);
    assert_int_equal(store_find_upload_key(store, "other", "a", &found, NULL), 0);
    assert_int_equal(store_find_upload_key(store, "t", "a", &found, NULL), 1);
    assert_string_equal(found.text, "2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_log_keeps_its_end_and_its_numbers),
        SCRATCH_TEST(only_finished_builds_expire_and_the_oldest_go_first),
        SCRATCH_TEST(only_the_newest_reservations_are_kept_and_each_is_taken_once),
        SCRATCH_TEST(only_the_newest_upload_keys_are_kept),
    };
    return RUN_ON_BOTH(tests);
}
