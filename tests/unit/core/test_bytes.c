#include "base/buffer.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/text.h"
#include "unit.h"

TEST(a_write_past_the_limit_fails_and_keeps_what_was_there) {
    AUTO(buffer_clear) struct buffer buffer = BUFFER_WITH_LIMIT(4);
    buffer_append_text(&buffer, "abc");
    buffer_append_text(&buffer, "de");
    buffer_append_text(&buffer, "f");
    assert_true(buffer.failed);
    assert_string_equal(buffer_text(&buffer), "abc");

    buffer_reset(&buffer);
    assert_null(buffer_reserve(&buffer, SIZE_MAX));
}

TEST(a_read_past_the_end_fails_for_good) {
    struct reader reader = {(const uint8_t *)"\x01\x02\x03", 3, false};
    assert_int_equal(reader_take_integer(&reader, 2), 0x0201);
    assert_int_equal(reader_take_integer(&reader, 2), 0);
    assert_null(reader_take(&reader, 1));
}

TEST(only_well_formed_utf8_is_valid) {
    const char *good = "a\xe2\x82\xac\xf0\x9f\x98\x80\xf4\x8f\xbf\xbf";
    const char *bad[] = {"\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80",
                         "\xe2\x82", "\x80",         "\xff"};
    assert_true(utf8_is_valid(good, strlen(good)));
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_false(utf8_is_valid(bad[i], strlen(bad[i])));
}

TEST(printable_text_has_no_escapes_or_line_breaks) {
    char text[] = "a\n\x1b[2J\xc2\x9b\xff\xe2\x82\xac";
    text_make_printable(text);
    assert_string_equal(text, "a??[2J???\xe2\x82\xac");
}

TEST(a_message_that_is_cut_stays_utf8) {
    char euros[3 * ERROR_MESSAGE_SIZE + 1] = "";
    for (size_t i = 0; i < ERROR_MESSAGE_SIZE; i++)
        memcpy(euros + 3 * i, "\xe2\x82\xac", 4);

    struct error error;
    int result = error_set(&error, ERROR_INVALID, "%s", euros);
    assert_int_equal(error_wrap(result, &error, "doing"), -ERROR_INVALID);
    assert_non_null(text_after(error.message, "doing: \xe2\x82\xac"));
    assert_true(utf8_is_valid(error.message, strlen(error.message)));
}

TEST(numbers_are_plain_digits_within_their_limit) {
    uint64_t value = 0;
    assert_true(text_to_unsigned("18446744073709551615", UINT64_MAX, &value));
    assert_true(value == UINT64_MAX);
    const char *bad[] = {"", "+1", "-1", " 1", "1 ", "0x1", "18446744073709551616"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_false(text_to_unsigned(bad[i], UINT64_MAX, &value));
    assert_false(text_to_unsigned("65", 64, &value));
}

TEST(base64_comes_back_as_it_went_in) {
    for (size_t length = 0; length <= 5; length++) {
        AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(64);
        AUTO(buffer_clear) struct buffer bytes = BUFFER_WITH_LIMIT(64);
        base64_encode(&text, "\xff\0\xfe\0\0", length);
        assert_true(base64_decode(&bytes, buffer_text(&text), text.length));
        assert_int_equal(bytes.length, length);
        assert_memory_equal(buffer_text(&bytes), "\xff\0\xfe\0\0", length);
    }

    const char *bad[] = {"AAA", "A=AA", "AA!A", "AAA\n", "===="};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        AUTO(buffer_clear) struct buffer bytes = BUFFER_WITH_LIMIT(64);
        assert_false(base64_decode(&bytes, bad[i], strlen(bad[i])));
    }
}

TEST(timestamps_are_rfc_3339) {
    assert_string_equal(timestamp_format(86400007).text, "1970-01-02T00:00:00.007Z");
    assert_string_equal(timestamp_format(INT64_MAX).text, "9999-12-31T23:59:59.999Z");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_past_the_limit_fails_and_keeps_what_was_there),
        cmocka_unit_test(a_read_past_the_end_fails_for_good),
        cmocka_unit_test(only_well_formed_utf8_is_valid),
        cmocka_unit_test(printable_text_has_no_escapes_or_line_breaks),
        cmocka_unit_test(a_message_that_is_cut_stays_utf8),
        cmocka_unit_test(numbers_are_plain_digits_within_their_limit),
        cmocka_unit_test(base64_comes_back_as_it_went_in),
        cmocka_unit_test(timestamps_are_rfc_3339),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
