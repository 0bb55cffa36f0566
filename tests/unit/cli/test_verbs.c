/* The grammar that every row of the verbs' table must keep to. */
#include "../unit.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/text/words.h"
#include "cli/verbs.h"

static bool ends_in(const struct verb *verb, const char *word) {
    const char *space = strrchr(verb->name, ' ');
    return text_equal(space ? space + 1 : verb->name, word);
}

static void expect_flag(const struct verb *verb, const char *flag) {
    const struct settings_scope scope = verb_scope(verb);
    if (!settings_scope_find(&scope, flag))
        fail_msg("%s has no %s", verb->name, flag);
}

static void expect_accepted(const struct verb *verb) {
    AUTO(text_list_clear) struct text_list words = {0};
    AUTO_FREE char *example = text_duplicate(verb->example);
    char *substitution = strstr(example, "$(");
    if (substitution)
        memset(substitution, 'x', strcspn(substitution, ")") + 1);
    assert_int_equal(words_from_shell(example, &words), 0);
    assert_string_equal(words.items[0], "berth");

    char *const *arguments = words.items + 1;
    AUTO(settings_clear) struct settings settings = {0};
    struct error error;
    assert_ptr_equal(verb_take(&arguments), verb);
    if (verb_read_arguments(verb, arguments, &settings, &error) < 0)
        fail_msg("%s: %s", verb->example, error.message);
}

TEST(every_verb_has_a_summary_and_an_example_that_parses) {
    char folder[] = "/tmp/berth-verbs-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    AUTO_CLOSE int here = directory_open(AT_FDCWD, ".", NULL);
    assert_int_equal(file_replace(here, "policy.json", "{}", 2, 0600, FILE_VOLATILE, NULL), 0);
    clearenv();
    setenv("BERTH_CONFIG", "/dev/null", 1);

    const struct verb *verb = NULL;
    for (size_t i = 0; (verb = verb_at(i, NULL)); i++) {
        assert_true(verb->summary && verb->example && !verb->perform != !verb->request);
        expect_accepted(verb);
    }
    file_remove_tree(AT_FDCWD, folder, NULL);
}

TEST(each_name_and_alias_leads_to_its_own_verb) {
    const struct verb *verb = NULL;
    for (size_t i = 0; (verb = verb_at(i, NULL)); i++) {
        AUTO(text_list_clear) struct text_list names = {0};
        verb_names(verb, &names);
        for (size_t j = 0; j < names.count; j++) {
            AUTO(text_list_clear) struct text_list words = {0};
            words_split(names.items[j], " ", &words);
            char *const *rest = words.items;
            assert_ptr_equal(verb_take(&rest), verb);
            assert_null(*rest);
        }
    }
}

TEST(like_verbs_take_like_flags_and_operands) {
    const struct verb *verb = NULL;
    for (size_t i = 0; (verb = verb_at(i, NULL)); i++) {
        if (ends_in(verb, "ls"))
            expect_flag(verb, "-q");
        if (verb->request &&
            (ends_in(verb, "ls") || ends_in(verb, "inspect") || ends_in(verb, "create")))
            expect_flag(verb, "--json");
        if ((ends_in(verb, "rm") || ends_in(verb, "revoke")) && !strstr(verb->operands, "..."))
            fail_msg("%s takes only one", verb->name);
    }
}

TEST(no_verb_has_two_flags_of_one_name_or_letter) {
    const struct verb *verb = NULL;
    for (size_t i = 0; (verb = verb_at(i, NULL)); i++) {
        const struct settings_scope scope = verb_scope(verb);
        for (const struct setting *row = setting_table; row < setting_table + setting_count;
             row++) {
            AUTO_FREE char *flag = text_format("--%s", row->flag);
            const char letter[] = {'-', row->letter, '\0'};
            if (settings_scope_has(&scope, row) &&
                (settings_scope_find(&scope, flag) != row ||
                 (row->letter && settings_scope_find(&scope, letter) != row)))
                fail_msg("%s has %s twice", verb->name, flag);
        }
    }
}

TEST(a_mistyped_verb_gets_a_suggestion_only_if_one_is_near) {
    static const char *const cases[][3] = {
        {NULL, "craete", "create"},
        {NULL, "snapshots", "snapshot"},
        {NULL, "susp", "suspend"},
        {NULL, "LS", "ls"},
        {NULL, "login", "admin login"},
        {NULL, "images", "template ls"},
        {"volume", "insepct", "volume inspect"},
        {"admin", "nodes", "admin node"},
        {NULL, "frobnicate", NULL},
        {NULL, "", NULL},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct error error;
        AUTO_FREE char *expected = text_format("(did you mean \"berth %s\"?)", cases[i][2] ?: "");
        verb_refuse(cases[i][0], cases[i][1], &error);
        assert_string_equal(strchr(error.message, '(') ?: "", cases[i][2] ? expected : "");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_verb_has_a_summary_and_an_example_that_parses),
        cmocka_unit_test(each_name_and_alias_leads_to_its_own_verb),
        cmocka_unit_test(like_verbs_take_like_flags_and_operands),
        cmocka_unit_test(no_verb_has_two_flags_of_one_name_or_letter),
        cmocka_unit_test(a_mistyped_verb_gets_a_suggestion_only_if_one_is_near),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
