#include "../unit.h"

#include "base/text.h"
#include "cli/text/table.h"

static const struct column columns[] = {
    {.heading = "NAME", .path = "name"},
    {.heading = "SIZE", .path = "disk.size", .format = cell_bytes},
    {0},
};

static void expect_table(const char *rows_as_json, const char *expected) {
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    json_auto_t *rows = json_loads(rows_as_json, 0, NULL);
    struct table table = {.columns = columns, .stream = open_memstream(&text, &length)};
    table_print(&table, rows);
    fclose(table.stream);
    assert_string_equal(text, expected);
}

TEST(columns_line_up_by_what_a_terminal_shows) {
    expect_table("[{\"name\": \"日本語\", \"disk\": {\"size\": 1536}},"
                 " {\"name\": \"é\", \"disk\": {\"size\": 7}}, {\"name\": null}]",
                 "NAME    SIZE\n"
                 "日本語  1.5 KiB\n"
                 "é       7 B\n"
                 "-       -\n");
}

TEST(a_cell_cannot_drive_the_terminal_or_forge_a_row) {
    expect_table("[{\"name\": \"\\u001b[2J\\n\\t\\u009b\\u202ex\"}]", "NAME          SIZE\n"
                                                                      "?[2J???????x  -\n");
}

TEST(a_command_is_shown_so_that_its_words_can_be_told_apart) {
    json_auto_t *words = json_pack("[ssss]", "sh", "-c", "echo 'a b'", "");
    AUTO_FREE char *cell = cell_words(words);
    assert_string_equal(cell, "sh -c 'echo '\\''a b'\\''' ''");
}

TEST(a_time_keeps_its_zone) {
    json_auto_t *time = json_string("2026-01-02T03:04:05.678+02:00");
    AUTO_FREE char *cell = cell_time(time);
    assert_string_equal(cell, "2026-01-02T03:04:05+02:00");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_line_up_by_what_a_terminal_shows),
        cmocka_unit_test(a_cell_cannot_drive_the_terminal_or_forge_a_row),
        cmocka_unit_test(a_command_is_shown_so_that_its_words_can_be_told_apart),
        cmocka_unit_test(a_time_keeps_its_zone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
