/* What the agent keeps of changes: a watcher's log, and the tracker's set. */
#include "../unit.h"
#include "agent/change_set.h"
#include "agent/event_log.h"
#include "base/text.h"
#include "wire/message.h"

DEFINE_AUTO_VALUE(struct event_log, event_log_clear)
DEFINE_AUTO_VALUE(struct change_set, change_set_clear)

static void expect_events(struct event_log *log, uint64_t after, bool lost, uint64_t first,
                          size_t count) {
    static struct wire_file_event events[WIRE_FILE_EVENTS_MAX];
    struct wire_file_events reply;
    event_log_read(log, after, events, &reply);
    assert_int_equal(reply.lost, lost);
    assert_int_equal(reply.first, first);
    assert_int_equal(reply.events.count, count);
}

TEST(a_repeat_is_left_out_only_until_the_first_is_read) {
    AUTO(event_log_clear) struct event_log log = {.allowance = KIB};
    event_log_add(&log, FILE_MODIFIED, "a");
    event_log_add(&log, FILE_MODIFIED, "a");
    expect_events(&log, 0, false, 1, 1);

    event_log_add(&log, FILE_MODIFIED, "a");
    expect_events(&log, 1, false, 2, 1);
    expect_events(&log, 0, false, 1, 2);
    expect_events(&log, 2, false, 3, 0);
}

TEST(a_loss_is_told_between_the_events_around_it) {
    AUTO(event_log_clear) struct event_log log = {.allowance = KIB};
    event_log_add(&log, FILE_CREATED, "a");
    event_log_add_loss(&log);
    expect_events(&log, 0, false, 1, 1);
    expect_events(&log, 1, true, 3, 0);

    event_log_add(&log, FILE_CREATED, "b");
    expect_events(&log, 1, true, 3, 1);
    expect_events(&log, 2, false, 3, 1);
    expect_events(&log, 99, true, 4, 0);
}

TEST(a_full_log_drops_its_oldest_and_says_so) {
    AUTO(event_log_clear) struct event_log log = {.allowance = 500};
    for (int i = 0; i < 100; i++)
        event_log_add(&log, i % 2 ? FILE_CREATED : FILE_REMOVED, "a");
    expect_events(&log, 0, true, 91, 10);
    expect_events(&log, 90, false, 91, 10);
}

TEST(a_file_is_listed_once_with_the_kinds_of_the_period) {
    AUTO(change_set_clear) struct change_set set;
    change_set_init(&set);
    change_set_add(&set, 0, "a", FILE_CREATED, 10);
    change_set_add(&set, 1, "a", FILE_CREATED, 20);
    change_set_add(&set, 0, "a", FILE_MODIFIED, 30);

    struct wire_changes reply = {0};
    AUTO_FREE struct wire_change *all = change_set_list(&set, (struct moment){0, 0}, &reply);
    assert_int_equal(reply.changes.count, 2);
    assert_int_equal(all[1].root, 0);
    assert_int_equal(all[1].kinds, 1 << FILE_CREATED | 1 << FILE_MODIFIED);
    assert_false(reply.overflowed);

    AUTO_FREE struct wire_change *late = change_set_list(&set, (struct moment){0, 21}, &reply);
    assert_int_equal(reply.changes.count, 1);
    assert_int_equal(late[0].kinds, 1 << FILE_MODIFIED);
}

TEST(a_full_set_fits_in_a_frame_with_the_longest_roots) {
    AUTO_FREE char *root = text_format("/%0*d", WIRE_TRACKED_ROOT_LENGTH_MAX - 1, 0);
    const char *roots[WIRE_TRACKED_ROOTS_MAX];
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
        roots[i] = root;

    for (int length = 5; length < 100; length *= 4) {
        AUTO(change_set_clear) struct change_set set;
        change_set_init(&set);
        for (int i = 0; i <= WIRE_CHANGES_MAX; i++) {
            AUTO_FREE char *name = text_format("%0*d", length, i);
            change_set_add(&set, 0, name, FILE_CREATED, 1);
        }

        struct message sent = {MESSAGE_CHANGES, .changes.roots = {roots, ARRAY_SIZE(roots)}};
        AUTO_FREE struct wire_change *list =
            change_set_list(&set, (struct moment){0}, &sent.changes);
        AUTO(buffer_clear) struct buffer frame = BUFFER_WITH_LIMIT(FRAME_SIZE_MAX);
        message_append(&frame, 1, &sent);
        assert_false(frame.failed);
        assert_true(sent.changes.overflowed);
        assert_in_range(sent.changes.changes.count, 5000, WIRE_CHANGES_MAX);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repeat_is_left_out_only_until_the_first_is_read),
        cmocka_unit_test(a_loss_is_told_between_the_events_around_it),
        cmocka_unit_test(a_full_log_drops_its_oldest_and_says_so),
        cmocka_unit_test(a_file_is_listed_once_with_the_kinds_of_the_period),
        cmocka_unit_test(a_full_set_fits_in_a_frame_with_the_longest_roots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
