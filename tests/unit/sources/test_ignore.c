#include "../unit.h"

#include "base/text.h"
#include "cli/template/ignore.h"

TEST(patterns_mean_what_they_do_to_docker) {
    static const struct {
        const char *patterns;
        const char *path;
        bool is_excluded;
    } cases[] = {
        {"*.log", "a.log", true},
        {"*.log", ".log", true},
        {"*.log", "sub/a.log", false},
        {"*.log", "axlog", false},
        {"*/temp*", "a/temporary/b", true},
        {"*/temp*", "a/b/temp", false},
        {"temp?", "temp\xc3\xa9", true},
        {"temp?", "temp/a", false},
        {"**/*.go", "a.go", true},
        {"**/*.go", "a/b/c.go", true},
        {"**.go", "a/b.go", true},
        {"a/**/z", "a/z", true},
        {"a/**/z", "a/b/c/z", true},
        {"a/**/z", "a/bz", false},
        {"a/**", "a/b", true},
        {"a/**", "a", false},
        {"/build/", "build/x", true},
        {"./a/../b", "b", true},
        {"build", "builder", false},
        {"[a-c].txt", "b.txt", true},
        {"[^a-c].txt", "b.txt", false},
        {"\\*", "*", true},
        {"\\*", "a", false},
        {"a+(b)", "a+(b)", true},
        {"#a", "#a", false},
        {"  a\t", "a", true},
        {".", "a", false},
        {"*", "", false},
        {"*.md\n!README.md", "README.md", false},
        {"*.md\n!README*.md\nREADME-secret.md", "README-secret.md", true},
        {"!README.md\n*.md", "README.md", true},
        {"*\n! /src", "src/a.c", false},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO(ignore_clear) struct ignore ignore = {0};
        assert_int_equal(ignore_parse(cases[i].patterns, &ignore, NULL), 0);
        if (ignore_excludes(&ignore, cases[i].path) != cases[i].is_excluded)
            fail_msg("\"%s\" is wrong about \"%s\"", cases[i].patterns, cases[i].path);
    }
}

TEST(a_folder_is_entered_only_if_an_exception_could_be_in_it) {
    AUTO(ignore_clear) struct ignore ignore = {0};
    assert_int_equal(ignore_parse("*\n!a/b/*.c\n!lib*/keep", &ignore, NULL), 0);
    assert_true(ignore_may_spare(&ignore, "a"));
    assert_true(ignore_may_spare(&ignore, "a/b"));
    assert_true(ignore_may_spare(&ignore, "library"));
    assert_false(ignore_may_spare(&ignore, "a/c"));
    assert_false(ignore_may_spare(&ignore, "node_modules"));
}

TEST(a_malformed_pattern_is_refused_with_its_line) {
    static const char *const texts[] = {"a\n\n[b", "a\n#\n!", "\n\nb\\"};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        AUTO(ignore_clear) struct ignore ignore = {0};
        struct error error;
        assert_int_equal(ignore_parse(texts[i], &ignore, &error), -ERROR_INVALID);
        assert_non_null(text_after(error.message, "line 3: "));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_mean_what_they_do_to_docker),
        cmocka_unit_test(a_folder_is_entered_only_if_an_exception_could_be_in_it),
        cmocka_unit_test(a_malformed_pattern_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
