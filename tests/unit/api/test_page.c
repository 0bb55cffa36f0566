#include "../unit.h"

#include "api/cursor.h"
#include "api/page.h"
#include "base/text.h"

static void expect_refused(const char *key, const char *collection, const char *cursor) {
    char *position = NULL;
    struct error error;
    assert_int_equal(cursor_open(key, collection, cursor, &position, &error), -ERROR_INVALID);
    assert_string_equal(error_find_detail(&error, "field"), "cursor");
}

static int begin(struct page *page, const char *query_text) {
    AUTO(url_query_clear) struct url_query query = {0};
    TRY(url_query_parse(query_text, &query, NULL));
    return page_begin(page, &query, "key", "things", NULL);
}

TEST(a_cursor_gives_back_its_position_and_needs_no_escaping) {
    static const char *const positions[] = {"a", "ab", "abc", "a.b", "???~~~\xe2\x82\xac"};

    for (size_t i = 0; i < ARRAY_SIZE(positions); i++) {
        AUTO_FREE char *cursor = cursor_make("key", "things", positions[i]);
        AUTO_FREE char *position = NULL;

        assert_non_null(text_after(cursor, "pc1_"));
        assert_null(strpbrk(cursor, "+/="));
        assert_int_equal(cursor_open("key", "things", cursor, &position, NULL), 0);
        assert_string_equal(position, positions[i]);
    }
}

TEST(a_cursor_is_tied_to_its_key_and_collection) {
    AUTO_FREE char *cursor = cursor_make("key", "things", "here");
    expect_refused("other key", "things", cursor);
    expect_refused("key", "other things", cursor);
}

TEST(no_change_to_a_cursor_goes_unnoticed) {
    AUTO_FREE char *cursor = cursor_make("key", "things", "here");
    AUTO_FREE char *longer = text_format("%s0", cursor);
    expect_refused("key", "things", longer);

    for (size_t i = 0; cursor[i]; i++) {
        AUTO_FREE char *changed = text_duplicate(cursor);
        changed[i] ^= 1;
        expect_refused("key", "things", changed);
        changed[i] = '\0';
        expect_refused("key", "things", changed);
    }
}

TEST(limits_are_defaulted_clamped_or_refused) {
    static const struct {
        const char *query;
        size_t limit; /* 0: refused */
    } cases[] = {
        {"", 100},          {"limit=0", 100}, {"limit=7", 7}, {"limit=65535", 1000},
        {"limit=65536", 0}, {"limit=-1", 0},  {"limit=", 0},  {"limit=1.5", 0},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO(page_clear) struct page page = {0};
        assert_int_equal(begin(&page, cases[i].query), cases[i].limit > 0 ? 0 : -ERROR_INVALID);
        assert_int_equal(page.limit, cases[i].limit);
    }
}

TEST(a_page_stops_at_its_size_and_the_next_goes_on_from_there) {
    AUTO(page_clear) struct page page = {0};
    assert_int_equal(begin(&page, ""), 0);

    page_add(&page, json_pack("[o]", json_sprintf("%0*d", (int)(3 * MIB), 0)), "first");
    page_add(&page, json_pack("[o]", json_sprintf("%0*d", (int)(3 * MIB), 0)), "second");
    page_add(&page, json_pack("[o]", json_sprintf("%0*d", (int)(3 * MIB), 0)), "third");
    page_add(&page, json_array(), "small enough to fit");
    page_end(&page, false);

    AUTO(json_decref) json_t *body = json_loads(buffer_text(&page.body), 0, NULL);
    assert_int_equal(json_array_size(json_object_get(body, "data")), 2);

    AUTO_FREE char *query =
        text_format("cursor=%s", json_string_value(json_object_get(body, "next_cursor")) ?: "");
    AUTO(page_clear) struct page next = {0};
    assert_int_equal(begin(&next, query), 0);
    assert_string_equal(next.after, "second");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cursor_gives_back_its_position_and_needs_no_escaping),
        cmocka_unit_test(a_cursor_is_tied_to_its_key_and_collection),
        cmocka_unit_test(no_change_to_a_cursor_goes_unnoticed),
        cmocka_unit_test(limits_are_defaulted_clamped_or_refused),
        cmocka_unit_test(a_page_stops_at_its_size_and_the_next_goes_on_from_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
