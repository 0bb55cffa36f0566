#include <string.h>

#include "../unit.h"
#include "base/io.h"
#include "cli/client/remote_input.h"

static struct error error;

/* "" is the end. */
static int type_into(struct remote_input *input, const char *text) {
    AUTO_CLOSE int reading = -1;
    int writing = -1;
    assert_int_equal(io_socket_pair(&reading, &writing, &error), 0);
    assert_int_equal(write(writing, text, strlen(text)), strlen(text));
    close(writing);
    return remote_input_read(input, reading, &error);
}

static void expect_frame(struct remote_input *input, const char *expected) {
    json_auto_t *frame = remote_input_next_frame(input);
    AUTO_FREE char *text = json_dumps(frame, JSON_COMPACT);
    assert_string_equal(text ?: "none", expected);
}

static int accept_to(struct remote_input *input, int seq) {
    json_auto_t *frame = json_pack("{s:i}", "seq", seq);
    return remote_input_accept(input, frame, &error);
}

TEST(what_was_not_accepted_is_sent_again_with_its_offset) {
    AUTO(remote_input_clear) struct remote_input input = {.kind = INPUT_STREAM};
    assert_int_equal(type_into(&input, "abc"), 0);
    expect_frame(&input, "{\"type\":\"input\",\"seq\":3,\"offset\":0,\"data_base64\":\"YWJj\"}");
    assert_int_equal(type_into(&input, "def"), 0);
    assert_int_equal(type_into(&input, ""), 0);
    assert_int_equal(accept_to(&input, 3), 0);

    for (int connection = 0; connection < 2; connection++) {
        expect_frame(&input,
                     "{\"type\":\"input\",\"seq\":6,\"offset\":3,\"data_base64\":\"ZGVm\"}");
        expect_frame(&input, "{\"type\":\"close_stdin\",\"seq\":7,\"offset\":6}");
        expect_frame(&input, "none");
        remote_input_rewind(&input);
    }
}

TEST(an_acceptance_of_what_was_not_sent_is_refused) {
    AUTO(remote_input_clear) struct remote_input input = {.kind = INPUT_STREAM};
    assert_int_equal(type_into(&input, "abc"), 0);
    assert_int_equal(accept_to(&input, 3), -ERROR_PROTOCOL);
    assert_int_equal(accept_to(&input, -1), -ERROR_PROTOCOL);
}

TEST(only_three_escapes_in_a_row_at_a_keyboard_hang_up) {
    AUTO(remote_input_clear) struct remote_input input = {.kind = INPUT_STREAM};
    assert_int_equal(type_into(&input, "\35\35\35"), 0);

    input.kind = INPUT_KEYBOARD;
    assert_int_equal(type_into(&input, "\35\35x\35"), 0);
    assert_int_equal(type_into(&input, "\35"), 0);
    assert_int_equal(type_into(&input, "\35"), -ERROR_CONFLICT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_was_not_accepted_is_sent_again_with_its_offset),
        cmocka_unit_test(an_acceptance_of_what_was_not_sent_is_refused),
        cmocka_unit_test(only_three_escapes_in_a_row_at_a_keyboard_hang_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
