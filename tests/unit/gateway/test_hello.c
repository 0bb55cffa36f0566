#include "../unit.h"

#include "gateway/hello.h"
#include "gateway/network_order.h"

#define NAME "\0\0\0\x0b\0\x09\0\0\6a.test"
#define PROTOCOLS "\0\x10\0\x0e\0\x0c\2h2\x08http/1.1"
#define BYTES(text) ((struct reader){(const uint8_t *)(text), sizeof(text) - 1, false})

static struct buffer make_hello(struct reader extensions, size_t record_size) {
    AUTO(buffer_clear) struct buffer message = BUFFER_WITH_LIMIT(KIB);
    buffer_append_big(&message, 1, 1);
    buffer_append_big(&message, 43 + (uint32_t)extensions.length, 3);
    buffer_append(&message, (uint8_t[35]){3, 3}, 35);
    buffer_append(&message, "\0\2\x13\1\1\0", 6);
    buffer_append_big(&message, (uint32_t)extensions.length, 2);
    buffer_append(&message, extensions.data, extensions.length);

    struct buffer records = BUFFER_WITH_LIMIT(8 * KIB);
    for (size_t at = 0; at < message.length; at += record_size) {
        size_t length = MIN(record_size, message.length - at);
        buffer_append_big(&records, 0x160301, 3);
        buffer_append_big(&records, (uint32_t)length, 2);
        buffer_append(&records, message.data + at, length);
    }
    return records;
}

TEST(a_hello_is_read_only_once_it_is_whole_however_it_is_split) {
    for (size_t size = 1; size < 100; size += 7) {
        AUTO(buffer_clear) struct buffer bytes = make_hello(BYTES(NAME PROTOCOLS), size);
        struct hello hello;
        size_t whole = bytes.length;
        for (size_t length = 0; length < whole; length++)
            assert_int_equal(hello_parse(bytes.data, length, &hello, NULL), 0);

        buffer_append_text(&bytes, "what follows");
        assert_int_equal(hello_parse(bytes.data, bytes.length, &hello, NULL), 1);
        assert_int_equal(hello.size, whole);
        assert_string_equal(hello.server_name, "a.test");
        assert_true(protocols_contain(&hello.protocols, "http/1.1"));
        assert_false(protocols_contain(&hello.protocols, "h"));
    }
}

TEST(a_name_that_could_be_read_in_two_ways_is_refused) {
    const struct reader cases[] = {
        BYTES(NAME NAME),
        BYTES("\0\0\0\x14\0\x12\0\0\6a.test\0\0\6b.test"),
        BYTES("\0\0\0\x0d\0\x0b\0\0\10a.test\0b"),
        BYTES("\0\0\0\x0b\0\x09\1\0\6a.test"),
        BYTES("\0\0\0\x0c\0\x09\0\0\6a.testx"),
        BYTES("\0\0\0\x0b\0\x09\0\0\7a.test"),
        BYTES(NAME "\0"),
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO(buffer_clear) struct buffer bytes = make_hello(cases[i], KIB);
        struct hello hello;
        assert_int_equal(hello_parse(bytes.data, bytes.length, &hello, NULL), -ERROR_PROTOCOL);
    }
}

TEST(nothing_may_share_a_record_with_the_hello) {
    AUTO(buffer_clear) struct buffer bytes = make_hello(BYTES(NAME), KIB);
    buffer_append_text(&bytes, "\1");
    bytes.data[4]++;
    struct hello hello;
    assert_int_equal(hello_parse(bytes.data, bytes.length, &hello, NULL), -ERROR_PROTOCOL);
}

TEST(empty_foreign_and_huge_records_are_refused_at_once) {
    const struct reader cases[] = {
        BYTES("\x16\3\1\0\0"),
        BYTES("\x16\3\1\0\1\1\x15"),
        BYTES("\x16\3\1\0\4\1\1\0\0"),
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct hello hello;
        assert_int_equal(hello_parse(cases[i].data, cases[i].length, &hello, NULL),
                         -ERROR_PROTOCOL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hello_is_read_only_once_it_is_whole_however_it_is_split),
        cmocka_unit_test(a_name_that_could_be_read_in_two_ways_is_refused),
        cmocka_unit_test(nothing_may_share_a_record_with_the_hello),
        cmocka_unit_test(empty_foreign_and_huge_records_are_refused_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
