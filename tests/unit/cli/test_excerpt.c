#include "../unit.h"

#include "base/text.h"
#include "cli/mcp/excerpt.h"

#define LIMIT 16

/* However the stream is divided, the result is the same. */
static void expect_excerpt(const char *stream, const char *expected) {
    size_t length = strlen(stream);
    for (size_t step = 1; step <= length; step++) {
        AUTO(excerpt_clear) struct excerpt excerpt = excerpt_begin(LIMIT);
        for (size_t at = 0; at < length; at += step)
            excerpt_add(&excerpt, (const uint8_t *)stream + at, MIN(step, length - at));

        AUTO(buffer_clear) struct buffer text = {0};
        excerpt_render(&excerpt, "out", &text);
        assert_string_equal(buffer_text(&text), expected);
    }
}

TEST(what_fits_is_whole) {
    expect_excerpt("a", "out:\na");
    expect_excerpt("0123456789abcdef", "out:\n0123456789abcdef");
    expect_excerpt("0123456€abcdef", "out:\n0123456€abcdef");
}

TEST(the_middle_is_cut_and_counted) {
    expect_excerpt("01234567-------------------89abcdef",
                   "out (19 of 35 bytes cut from the middle):\n"
                   "01234567\n[... 19 bytes cut ...]\n89abcdef");
}

TEST(a_cut_splits_no_character) {
    expect_excerpt("€€€€€€€€€€",
                   "out (18 of 30 bytes cut from the middle):\n€€\n[... 18 bytes cut ...]\n€€");
}

TEST(bytes_that_are_not_utf8_are_replaced_and_counted) {
    expect_excerpt("x\xff-\xed\xa0\x80-\xe2\x82",
                   "out (bytes that are not UTF-8, shown as U+FFFD: 6):\n"
                   "x\uFFFD-\uFFFD\uFFFD\uFFFD-\uFFFD\uFFFD");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_fits_is_whole),
        cmocka_unit_test(the_middle_is_cut_and_counted),
        cmocka_unit_test(a_cut_splits_no_character),
        cmocka_unit_test(bytes_that_are_not_utf8_are_replaced_and_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
