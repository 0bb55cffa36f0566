/* What clients give to choose files and times: globs, from their text to a match, and timestamps.
 */
#include "../unit.h"
#include "agent/path_glob.h"
#include "base/text.h"
#include "model/timestamp.h"
#include "model/tracking.h"

TEST(globs_match_as_in_a_gitignore_file) {
    static const struct {
        const char *glob;
        const char *path;
        bool matches;
    } cases[] = {
        {"*.py", "a.py", true},
        {"*.py", "src/deep/.a.py", true},
        {"*.py", "a.pyc", false},
        {"build", "src/build/a.o", true},
        {"build/", "src/build/a.o", true},
        {"build", "rebuild/a.o", false},
        {"/build", "src/build/a.o", false},
        {"./build", "build/a.o", true},
        {"src/*.c", "src/a.c", true},
        {"src/*.c", "src/deep/a.c", false},
        {"src/*.c", "other/src/a.c", false},
        {"src/**/*.c", "src/a.c", true},
        {"src/**/x/*.c", "src/x/y/x/a.c", true},
        {"src/**", "src", true},
        {"**", "any/thing", true},
        {"*.{js,ts}", "a.ts", true},
        {"*.{js,ts}", "a.c", false},
        {"{a,b}/{c,}d", "b/d", true},
        {"\\{a,b\\}", "{a,b}", true},
        {"[a-c]?", "dir/b1", true},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO(text_list_clear) struct text_list globs = {0};
        assert_int_equal(tracking_add_glob(&globs, cases[i].glob, "glob", NULL), 0);
        if (globs_cover(&globs, cases[i].path) != cases[i].matches)
            fail_msg("%s against %s", cases[i].glob, cases[i].path);
    }
}

TEST(a_glob_that_cannot_be_meant_is_refused) {
    static const char *const globs[] = {
        "", "/", ".", "!a", "../a", "{a", "{a,{b,c}}", "{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}"};
    for (size_t i = 0; i < ARRAY_SIZE(globs); i++) {
        AUTO(text_list_clear) struct text_list list = {0};
        assert_int_equal(tracking_add_glob(&list, globs[i], "glob", NULL), -ERROR_INVALID);
    }
}

/* With backtracking into every pair of stars, this would never end. */
TEST(many_stars_on_a_deep_path_come_to_an_end) {
    AUTO_FREE char *pattern = text_duplicate("b");
    AUTO_FREE char *path = text_duplicate("a");
    for (int i = 0; i < 40; i++) {
        free(TAKE(pattern, text_format("**/a/%s", pattern)));
        free(TAKE(path, text_format("a/a/%s", path)));
    }
    assert_false(glob_covers(pattern, path));
}

TEST(a_timestamp_is_read_in_any_zone) {
    static const char *const same[] = {"2026-01-02T03:04:05.6Z", "2026-01-02t03:04:05.600999999z",
                                       "2026-01-02 04:34:05.60+01:30",
                                       "2026-01-01T22:04:05.600-0500"};
    int64_t wall = 0;
    for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
        assert_int_equal(timestamp_parse(same[i], "since", &wall, NULL), 0);
        assert_int_equal(wall, 1767323045600);
    }

    static const char *const bad[] = {"",
                                      "2026-01-02",
                                      "2026-01-02T03:04:05",
                                      "2026-02-30T03:04:05Z",
                                      "2026-01-02T25:04:05Z",
                                      "2026-01-02T03:04:05.Z",
                                      "2026-01-02T03:04:05Zx"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_int_equal(timestamp_parse(bad[i], "since", &wall, NULL), -ERROR_INVALID);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(globs_match_as_in_a_gitignore_file),
        cmocka_unit_test(a_glob_that_cannot_be_meant_is_refused),
        cmocka_unit_test(many_stars_on_a_deep_path_come_to_an_end),
        cmocka_unit_test(a_timestamp_is_read_in_any_zone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
