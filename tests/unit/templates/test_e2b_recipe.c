/* E2B's steps, translated and then planned as a build would plan them. */
#include "api/e2b/build_recipe.h"
#include "api/e2b/template_names.h"
#include "builder/recipes.h"
#include "model/words.h"
#include "node/build/plan.h"

#define STEP(type, arguments) "{'type': '" type "', 'args': [" arguments "], 'filesHash': 'h'}"
#define STEPS(steps) "{'steps': [" steps "]}"

struct planned {
    struct image_config origin;
    struct recipe recipe;
    struct egress_order egress;
    struct build_origin lent;
    struct build_request request;
    struct recipe_plan plan;
};

static void planned_clear(struct planned *planned) {
    recipe_plan_clear(&planned->plan);
    recipe_clear(&planned->recipe);
}
DEFINE_AUTO_VALUE(struct planned, planned_clear)

static int find_files(void *context __attribute__((unused)),
                      const char *hash __attribute__((unused)), struct digest *ret_blob,
                      struct error *error __attribute__((unused))) {
    *ret_blob = (struct digest){SOME_DIGEST};
    return 0;
}

/* `user` is as in a struct e2b_basis. */
static int plan(const char *given, const char *user, struct planned *planned, struct error *error) {
    AUTO_FREE char *text = with_double_quotes(given);
    json_auto_t *body = json_loads(text, 0, NULL);
    json_auto_t *origin = json_pack("{s:{}}", "from_scratch");
    json_auto_t *recipe = NULL;
    assert_non_null(body);

    const struct e2b_basis basis = {origin, user, {2, 4096, 0}, find_files, NULL};
    TRY(e2b_recipe_make(body, &basis, &recipe, error));
    TRY(recipe_from_json(recipe, "recipe", &planned->recipe, error));
    planned->lent.config = &planned->origin;
    planned->request = (struct build_request){
        .recipe = &planned->recipe, .origins = &planned->lent, .egress = &planned->egress};
    return recipe_plan_make(&planned->request, &planned->plan, error);
}

static const struct task *from_end(const struct planned *planned, size_t distance) {
    const struct stage_plan *stage = &planned->plan.stages[0];
    return stage->tasks[stage->task_count - 1 - distance];
}

TEST(an_image_gets_the_account_and_keeps_a_user_of_its_own) {
    AUTO(planned_clear) struct planned plain = {0};
    AUTO(planned_clear) struct planned own = {.origin = {.user = "app", .directory = "/srv"}};
    MUST(plan(STEPS(STEP("RUN", "'make'")), NULL, &plain, &error));
    MUST(plan(STEPS(STEP("RUN", "'make'")), NULL, &own, &error));

    assert_string_equal(plain.plan.stages[0].tasks[0]->arguments.items[4], "user");
    assert_string_equal(from_end(&plain, 0)->user, "user");
    assert_string_equal(from_end(&plain, 0)->path, "/home/user");
    assert_string_equal(from_end(&own, 0)->user, "app");
    assert_string_equal(from_end(&own, 0)->path, "/srv");
    assert_int_equal(plain.plan.resources.memory_mib, 4096);
}

TEST(a_template_of_another_user_is_left_as_it_is) {
    AUTO(planned_clear) struct planned planned = {0};
    MUST(plan("{}", "root", &planned, &error));
    assert_int_equal(planned.plan.stages[0].task_count, 1);
    assert_false(from_end(&planned, 0)->has_job);
}

TEST(only_a_plain_name_gets_an_account) {
    static const struct {
        const char *name;
        bool is_made;
    } cases[] = {{"app", true},   {"user", false}, {"root", false},
                 {"1000", false}, {"a:b", false},  {"a/../b", false}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *body = text_format(STEPS(STEP("USER", "'%s'")), cases[i].name);
        AUTO(planned_clear) struct planned planned = {0};
        MUST(plan(body, "user", &planned, &error));
        assert_int_equal(from_end(&planned, 1)->has_job, cases[i].is_made);
        assert_string_equal(planned.plan.stages[0].config.user, cases[i].name);
    }
}

TEST(a_copy_takes_its_source_or_the_folder_above_a_wildcard) {
    static const char *const cases[][2] = {
        {"a/b.txt", "a/b.txt"}, {"./a/", "./a/"},       {".", "."},
        {"*.json", "."},        {"a/b/**/*.py", "a/b"}, {"a/b{1,2}/c", "a"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *body = text_format(STEPS(STEP("COPY", "'%s', 'to', '', ''")), cases[i][0]);
        AUTO(planned_clear) struct planned planned = {.origin.user = "user"};
        MUST(plan(body, "user", &planned, &error));
        assert_string_equal(from_end(&planned, 0)->arguments.items[0], cases[i][1]);
        assert_string_equal(from_end(&planned, 0)->path, "/home/user/to");
        assert_string_equal(from_end(&planned, 0)->user, "user");
    }
}

static const struct text_list *plan_variables(const char *given, struct planned *planned) {
    MUST(plan(given, "user", planned, &error));
    return &planned->plan.stages[0].config.environment;
}

TEST(a_value_has_variables_and_no_other_syntax) {
    AUTO(planned_clear) struct planned planned = {0};
    const struct text_list *variables =
        plan_variables(STEPS(STEP("ENV", "'A', '1'") "," STEP(
                           "ENV", "'B', '$A ${A}x \\\\$A $(id) \\'q\\' \\\\n \\\\', 'C', ''")),
                       &planned);
    assert_string_equal(variable_find(variables, "B"), "1 1x $A $(id) \"q\" \\n \\");
    assert_string_equal(variable_find(variables, "C"), "");
}

TEST(home_is_refused_in_a_value_unless_it_was_set) {
    AUTO(planned_clear) struct planned refused = {0};
    struct error failure = {0};
    assert_true(plan(STEPS(STEP("ENV", "'A', '$HOME/bin'")), "user", &refused, &failure) < 0);
    assert_non_null(strstr(failure.message, "write the path"));

    AUTO(planned_clear) struct planned planned = {0};
    const struct text_list *variables =
        plan_variables(STEPS(STEP("ENV", "'A', '\\\\$HOME $HOMES.', 'HOME', '/h'") "," STEP(
                           "ENV", "'B', '$HOME/a ${HOME}b'")),
                       &planned);
    assert_string_equal(variable_find(variables, "A"), "$HOME .");
    assert_string_equal(variable_find(variables, "B"), "/h/a /hb");
}

TEST(a_start_command_replaces_the_inherited_ones_and_a_check_alone_does_not) {
    const struct image_config origin = {.apps = {{{.name = "web"}}, 1}};
    AUTO(planned_clear) struct planned started = {.origin = origin};
    AUTO(planned_clear) struct planned checked = {.origin = origin};
    MUST(plan("{'startCmd': 'serve', 'readyCmd': ''}", "user", &started, &error));
    MUST(plan("{'readyCmd': 'check'}", "user", &checked, &error));

    const struct image_apps *apps = &started.plan.stages[0].config.apps;
    assert_int_equal(apps->count, 1);
    assert_string_equal(apps->items[0].command.items[3], "serve");
    assert_int_equal(apps->items[0].readiness.count, 0);

    apps = &checked.plan.stages[0].config.apps;
    assert_int_equal(apps->count, 2);
    assert_string_equal(apps->items[1].readiness.items[3], "check");
}

TEST(a_bad_step_is_named_by_its_number) {
    static const char *const cases[][2] = {
        {STEP("EXPOSE", "'80'"), "Berth does not support build steps of the type \"EXPOSE\""},
        {STEP("RUN", ""), "args must have 1 to 2 items"},
        {STEP("USER", "1"), "args[0] must be a string"},
        {STEP("ENV", "'A', '1', 'B'"), "ENV needs a value after each name"},
        {STEP("COPY", "'a', 'b', '', 'rw'"), "chmod must be octal, such as 755, and not \"rw\""},
        {"{'type': 'COPY', 'args': ['a', 'b']}", "filesHash is required, as a string"},
        {"{'type': 'RUN', 'args': ['a'], 'mount': 1}", "mount is not a known field"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *body = text_format(STEPS(STEP("USER", "'app'") ", %s"), cases[i][0]);
        AUTO_FREE char *expected = text_format("step 2: %s", cases[i][1]);
        AUTO(planned_clear) struct planned planned = {0};
        struct error error = {0};
        assert_true(plan(body, NULL, &planned, &error) < 0);
        assert_string_equal(error.message, expected);

        AUTO_FREE char *step = e2b_failed_step(&error);
        assert_string_equal(step, "2");
    }
}

TEST(a_team_is_dropped_and_the_default_tag_is_the_latest) {
    struct template_reference reference;
    MUST(e2b_template_parse("acme/web:default", &reference, &error));
    assert_string_equal(reference.name, "web");
    assert_string_equal(reference.tag, "latest");
    assert_int_equal(e2b_template_parse("a/b/c", &reference, NULL), -ERROR_INVALID);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_image_gets_the_account_and_keeps_a_user_of_its_own),
        cmocka_unit_test(a_template_of_another_user_is_left_as_it_is),
        cmocka_unit_test(only_a_plain_name_gets_an_account),
        cmocka_unit_test(a_copy_takes_its_source_or_the_folder_above_a_wildcard),
        cmocka_unit_test(a_value_has_variables_and_no_other_syntax),
        cmocka_unit_test(home_is_refused_in_a_value_unless_it_was_set),
        cmocka_unit_test(a_start_command_replaces_the_inherited_ones_and_a_check_alone_does_not),
        cmocka_unit_test(a_bad_step_is_named_by_its_number),
        cmocka_unit_test(a_team_is_dropped_and_the_default_tag_is_the_latest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
