#include "builder/recipes.h"

#define STEP(json) SCRATCH ", 'steps': [" json "]"

TEST(a_recipe_in_spaces_form_is_read) {
    AUTO(recipe_clear) struct recipe recipe = {0};
    MUST(recipe_of(
        "'metadata': {'description': 'd'}, 'origin': {'from_scratch': {'source': 'a:1'}},"
        "'build_config': {'vcpu': 2, 'memory_bytes': 1000000000},"
        "'steps': [{'display_name': 'n', 'env_refs': ['T'], 'run': {'command': 'a\\nb'}},"
        "{'copy': {'dest': '/a', 'inline_bytes_base64': 'AAE='}},"
        "{'set_runtime': {'schema_version': 1, 'apps': [{'name': 'a', 'command': 'b'}]}}]",
        &recipe, &error));

    const struct recipe_stage *stage = &recipe.stages[0];
    assert_int_equal(stage->origin.kind, ORIGIN_IMAGE);
    assert_int_equal(recipe.resources.memory_mib, 954);
    assert_string_equal(stage->steps[0].text, "a\nb");
    assert_string_equal(stage->steps[1].place, "steps[1]");
    assert_int_equal(stage->steps[1].copy.bytes.length, 2);
    assert_int_equal(stage->steps[2].apps->count, 1);
}

TEST(only_the_stages_that_the_last_depends_on_are_needed) {
    AUTO(recipe_clear) struct recipe recipe = {0};
    MUST(recipe_of("'stages': [{'name': 'a', " SCRATCH "}, {'name': 'b', " SCRATCH "},"
                   "{'origin': {'from_stage': {'stage': 'B'}}},"
                   "{'origin': {'from_stage': {'stage': 'a'}}}]," STEP(
                       "{'copy': {'from_stage': 2, 'paths': ['/'], 'dest': '/'}}"),
                   &recipe, &error));

    static const bool needed[] = {false, true, true, false, true};
    for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
        assert_int_equal(recipe_needs_stage(&recipe, i), needed[i]);
}

TEST(an_error_names_the_step_and_the_field) {
    static const char *const cases[][2] = {
        {"", "recipe.origin is required, as an object"},
        {SCRATCH ", 'step': []", "recipe.step is not a known field"},
        {"'origin': {'from_stage': {'stage': 0}}",
         "recipe.origin.from_stage.stage does not name an earlier stage"},
        {"'origin': {'from_snapshot': {'snapshot_id': '../x'}}",
         "recipe.origin.from_snapshot.snapshot_id is not the id of a snapshot"},
        {"'stages': [{'name': 'a', " SCRATCH "}], 'name': 'A', " SCRATCH,
         "recipe.name is \"A\", as an earlier stage's is"},
        {SCRATCH ", 'build_config': {'memory_bytes': 512}",
         "recipe.build_config.memory_bytes must be at least 134217728"},
        {SCRATCH ", 'build_config': {'vcpu': 33}",
         "recipe.build_config.vcpu is too large: a sandbox's resources.vcpu must be from 1 to 32"},
        {STEP("{'run': {'command': 'a'}, 'env': {}}"), "recipe.steps[0] has both run and env"},
        {STEP("{'line': 7, 'run': {'cmd': 'a'}}"),
         "line 7: recipe.steps[0].run.cmd is not a known field"},
        {STEP("{'run': {}}"), "recipe.steps[0].run must have one of command, argv"},
        {STEP("{'run': {'argv': ['']}}"), "recipe.steps[0].run.argv must start with a program"},
        {STEP("{'copy': {'blob_sha256': '../x', 'dest': '/'}}"),
         "recipe.steps[0].copy.blob_sha256 must be 64 lowercase hex digits"},
        {STEP("{'copy': {'blob_sha256': '" SOME_DIGEST "'}}"),
         "recipe.steps[0].copy.dest is required, as a string"},
        {STEP("{'copy': {'inline_bytes_base64': '!', 'dest': '/'}}"),
         "recipe.steps[0].copy.inline_bytes_base64 is not padded, standard base64"},
        {STEP("{'copy': {'inline_text': '', 'name': 'a/b', 'dest': '/'}}"),
         "recipe.steps[0].copy.name must be the name of a file, with no '/'"},
        {STEP("{'package_install': {'manager': 'apt', 'packages': ['a', '-o']}}"),
         "recipe.steps[0].package_install.packages[1] must be a name, and not an option"},
        {STEP("{'set_runtime': {}}, {'clear_runtime': {}}"),
         "recipe.steps[0] is a set_runtime, which must be the last step"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct error error;
        AUTO(recipe_clear) struct recipe recipe = {0};
        assert_true(recipe_of(cases[i][0], &recipe, &error) < 0);
        assert_string_equal(error.message, cases[i][1]);
    }
}

TEST(steps_are_counted_over_all_stages) {
    AUTO(buffer_clear) struct buffer steps = BUFFER_WITH_LIMIT(MIB);
    for (int i = 0; i <= RECIPE_STEPS_MAX / 2; i++)
        buffer_append_format(&steps, "%s{'clear_runtime': {}}", i > 0 ? "," : "");

    AUTO_FREE char *text = text_format("'stages': [{" STEP("%s") "}], " STEP("%s"),
                                       buffer_text(&steps), buffer_text(&steps));
    AUTO(recipe_clear) struct recipe recipe = {0};
    MUST_FAIL(recipe_of(text, &recipe, &error), ERROR_INVALID,
              "recipe.steps bring the recipe to over 256 steps");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recipe_in_spaces_form_is_read),
        cmocka_unit_test(only_the_stages_that_the_last_depends_on_are_needed),
        cmocka_unit_test(an_error_names_the_step_and_the_field),
        cmocka_unit_test(steps_are_counted_over_all_stages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
