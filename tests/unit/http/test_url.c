#include "../unit.h"

#include "http/url.h"

TEST(an_escaped_slash_stays_inside_its_segment) {
    AUTO(text_list_clear) struct text_list segments = {0};
    assert_int_equal(url_split_path("/a%2Fb/c+%e2%82%ac//", &segments, NULL), 0);

    assert_int_equal(segments.count, 4);
    assert_string_equal(segments.items[0], "a/b");
    assert_string_equal(segments.items[1], "c+\xe2\x82\xac");
    assert_string_equal(segments.items[2], "");
}

TEST(escapes_are_decoded_only_once) {
    AUTO(text_list_clear) struct text_list segments = {0};
    assert_int_equal(url_split_path("/%2500", &segments, NULL), 0);
    assert_string_equal(segments.items[0], "%00");
}

TEST(bad_escapes_and_nul_are_refused) {
    static const char *const cases[] = {"%", "a%4", "%4g", "%g4", "%00", "a=%00", "%-1"};

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct text_list segments;
        struct url_query query;
        assert_int_equal(url_split_path(cases[i], &segments, NULL), -ERROR_INVALID);
        assert_int_equal(url_query_parse(cases[i], &query, NULL), -ERROR_INVALID);
    }
}

TEST(query_names_and_values_are_decoded) {
    AUTO(url_query_clear) struct url_query query = {0};
    assert_int_equal(url_query_parse("a=1+2%2B%26=&&%74oken&a=later", &query, NULL), 0);

    assert_string_equal(url_query_find(&query, "a"), "1 2+&=");
    assert_string_equal(url_query_find(&query, "token"), "");
    assert_null(url_query_find(&query, "b"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_escaped_slash_stays_inside_its_segment),
        cmocka_unit_test(escapes_are_decoded_only_once),
        cmocka_unit_test(bad_escapes_and_nul_are_refused),
        cmocka_unit_test(query_names_and_values_are_decoded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
