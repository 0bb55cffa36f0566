#include "base/text.h"
#include "unit.h"
#include "wire/message.h"

static const char *const arguments[] = {"echo", "", "\xe2\x82\xac"};
static const struct message spawn = {
    MESSAGE_SPAWN,
    .spawn = {"proc_1", {arguments, 3}, .directory = "/tmp", .user = "user", .timeout = 1500},
};

/* Encodes a message as it is, and returns what the checking decoder makes of it. */
static int pass_through(const struct message *message) {
    AUTO(buffer_clear) struct buffer bytes = BUFFER_WITH_LIMIT(FRAME_SIZE_MAX);
    AUTO(message_clear) struct message decoded = {0};
    struct frame frame;
    size_t used = 0;
    message_append(&bytes, 1, message);
    assert_int_equal(frame_parse(bytes.data, bytes.length, &frame, &used, NULL), 1);
    return message_decode(&frame, &decoded, NULL);
}

TEST(a_message_comes_back_as_it_went_in) {
    AUTO(buffer_clear) struct buffer bytes = BUFFER_WITH_LIMIT(KIB);
    buffer_append(&bytes, "\0\0\0", 3);
    message_append(&bytes, 7, &spawn);

    struct frame frame;
    size_t used = 0;
    for (size_t length = 0; length < bytes.length; length++)
        assert_int_equal(frame_parse(bytes.data, length, &frame, &used, NULL), 0);
    assert_int_equal(frame_parse(bytes.data, bytes.length, &frame, &used, NULL), 1);
    assert_int_equal(used, bytes.length);
    assert_int_equal(frame.channel, 7);

    AUTO(message_clear) struct message decoded = {0};
    assert_int_equal(message_decode(&frame, &decoded, NULL), 0);
    assert_int_equal(decoded.spawn.arguments.count, 3);
    assert_string_equal(decoded.spawn.arguments.items[2], arguments[2]);
    assert_int_equal(decoded.spawn.environment.count, 0);
    assert_int_equal(decoded.spawn.timeout, 1500);
}

/* Keepers and agents outlive an upgrade, so these bytes must never change. */
TEST(the_layout_is_fixed) {
    const char expected[] = "\xb7\0\x17\0\x02\0\0\0\x0e\0\0\0"
                            "\x01\0\0\0p\0\x05\0\0\0\0\0\0\0\xa5";
    AUTO(buffer_clear) struct buffer bytes = BUFFER_WITH_LIMIT(KIB);
    message_append(&bytes, 2, &(struct message){MESSAGE_READ, .read = {"p", 5}});
    assert_int_equal(bytes.length, sizeof expected - 1);
    assert_memory_equal(bytes.data, expected, bytes.length);
}

TEST(a_payload_that_is_short_or_long_is_refused) {
    AUTO(buffer_clear) struct buffer bytes = BUFFER_WITH_LIMIT(KIB);
    message_append(&bytes, 1, &spawn);
    size_t whole = bytes.length - FRAME_HEADER_SIZE - 1;

    for (size_t length = 0; length <= whole + 1; length++) {
        AUTO(message_clear) struct message decoded = {0};
        struct frame frame = {MESSAGE_SPAWN, 1, bytes.data + FRAME_HEADER_SIZE, length};
        assert_int_equal(message_decode(&frame, &decoded, NULL),
                         length == whole ? 0 : -ERROR_PROTOCOL);
    }
}

TEST(padding_completes_a_cut_frame_and_the_next_one_is_read) {
    AUTO(buffer_clear) struct buffer bytes = BUFFER_WITH_LIMIT(KIB);
    const uint8_t zeros[200] = {0};
    message_append(&bytes, 1, &spawn);
    bytes.length = FRAME_HEADER_SIZE + 5;
    buffer_append(&bytes, zeros, sizeof zeros);
    message_append(&bytes, 2, &(struct message){.type = MESSAGE_FREEZE});

    struct frame frame;
    size_t used = 0;
    assert_int_equal(frame_parse(bytes.data, bytes.length, &frame, &used, NULL), -ERROR_PROTOCOL);
    buffer_consume(&bytes, used);
    assert_int_equal(frame_parse(bytes.data, bytes.length, &frame, &used, NULL), 1);
    assert_int_equal(frame.type, MESSAGE_FREEZE);
}

TEST(an_oversize_frame_is_refused_by_its_header) {
    const uint8_t header[] = {0xb7, 0, 1, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff};
    struct frame frame;
    size_t used = 0;
    assert_int_equal(frame_parse(header, sizeof header, &frame, &used, NULL), -ERROR_PROTOCOL);
}

TEST(values_that_a_guest_must_not_send_are_refused) {
    const struct message good = {MESSAGE_PROCESS,
                                 .process = {"p", 1, {arguments, 1}, "/", "u", {0}}};
    struct message bad[] = {good, good, good, good, good, {MESSAGE_OUTPUT, .output.sequence = 1}};
    bad[0].process.pid = 0;
    bad[1].process.status.exit_code = 256;
    bad[2].process.status.state = 99;
    bad[3].process.user = "\xff";
    bad[4].process.arguments.count = 0;

    assert_int_equal(pass_through(&good), 0);
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_int_equal(pass_through(&bad[i]), -ERROR_PROTOCOL);
}

TEST(a_reply_must_fit_its_request) {
    assert_true(message_answers(MESSAGE_OUTPUT, MESSAGE_READ));
    assert_true(message_answers(MESSAGE_FAILURE, MESSAGE_READ));
    assert_false(message_answers(MESSAGE_DONE, MESSAGE_READ));
    assert_false(message_answers(MESSAGE_FAILURE, 0));
    assert_false(message_answers(0, UINT16_MAX));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_comes_back_as_it_went_in),
        cmocka_unit_test(the_layout_is_fixed),
        cmocka_unit_test(a_payload_that_is_short_or_long_is_refused),
        cmocka_unit_test(padding_completes_a_cut_frame_and_the_next_one_is_read),
        cmocka_unit_test(an_oversize_frame_is_refused_by_its_header),
        cmocka_unit_test(values_that_a_guest_must_not_send_are_refused),
        cmocka_unit_test(a_reply_must_fit_its_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
