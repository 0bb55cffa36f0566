#include "../unit.h"

#include "base/text.h"
#include "cli/client/names.h"

#define ID_A "sbx_0190aaaa-0000-7000-8000-000000000001"
#define ID_B "sbx_0190bbbb-0000-7000-8000-000000000002"
#define ID_C "sbx_0190cccc-0000-7000-8000-000000000003"
#define ID_D "sbx_0190dddd-0000-7000-8000-000000000004"

static int match(const char *text, char ret_id[ID_TEXT_SIZE], struct error *error) {
    static const char *const sandboxes[][2] = {
        {ID_A, "twin"}, {ID_B, "twin"}, {ID_C, "sbx_0190a"}, {ID_D, NULL}, {"../else", "forged"},
    };
    json_auto_t *items = json_array();
    for (size_t i = 0; i < ARRAY_SIZE(sandboxes); i++)
        json_array_append_new(
            items, json_pack("{s:s, s:s?}", "id", sandboxes[i][0], "name", sandboxes[i][1]));
    return names_match(&sandbox_naming, items, text, ret_id, error);
}

static void expect_match(const char *text, const char *expected) {
    char id[ID_TEXT_SIZE];
    assert_int_equal(match(text, id, NULL), 0);
    assert_string_equal(id, expected);
}

TEST(a_name_comes_before_the_start_of_an_id) {
    expect_match("sbx_0190aa", ID_A);
    expect_match("sbx_0190a", ID_C);
}

TEST(several_matches_are_refused_and_listed) {
    char id[ID_TEXT_SIZE];
    struct error error = {0};
    assert_int_equal(match("twin", id, &error), -ERROR_INVALID);
    assert_non_null(strstr(error.message, ID_A ", " ID_B));
    assert_int_equal(match("sbx_0190", id, &error), -ERROR_INVALID);
}

TEST(nothing_is_found_by_part_of_a_name_or_of_the_ids_prefix) {
    static const char *const texts[] = {"", "s", "sbx_", "twi", "TWIN", "0190d"};
    char id[ID_TEXT_SIZE];
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_int_equal(match(texts[i], id, NULL), -ERROR_NOT_FOUND);
}

TEST(an_id_from_the_server_is_checked_before_it_enters_a_path) {
    char id[ID_TEXT_SIZE];
    assert_int_equal(match("forged", id, NULL), -ERROR_INVALID);
}

TEST(an_id_without_a_prefix_needs_eight_characters) {
    json_auto_t *items = json_pack("[{s:s}]", "credential_reference_id", &ID_A[strlen("sbx_")]);
    char id[ID_TEXT_SIZE];
    assert_int_equal(names_match(&credential_naming, items, "0190aaa", id, NULL), -ERROR_NOT_FOUND);
    assert_int_equal(names_match(&credential_naming, items, "0190aaaa", id, NULL), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_comes_before_the_start_of_an_id),
        cmocka_unit_test(several_matches_are_refused_and_listed),
        cmocka_unit_test(nothing_is_found_by_part_of_a_name_or_of_the_ids_prefix),
        cmocka_unit_test(an_id_from_the_server_is_checked_before_it_enters_a_path),
        cmocka_unit_test(an_id_without_a_prefix_needs_eight_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
