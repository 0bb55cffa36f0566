/* Manifests, start commands, and the layers of a process's context. */
#include "unit.h"

#include "base/text.h"
#include "model/process_context.h"
#include "model/release.h"

/* The JSON has ' for ". */
static int read_config(const char *text, struct image_config *ret_config, struct error *error) {
    AUTO_FREE char *quoted = text_duplicate(text);
    for (char *c = quoted; (c = strchr(c, '\''));)
        *c = '"';
    json_auto_t *object = json_loads(quoted, JSON_ALLOW_NUL, NULL);
    assert_non_null(object);

    struct place place = place_root(object, "");
    return image_config_from_json(&place, ret_config, error);
}

static char *manifest_of(const char *config) {
    AUTO(release_contents_clear) struct release_contents contents = {.root =
                                                                         digest_of_text("disk")};
    char *manifest = NULL;
    assert_int_equal(read_config(config, &contents.config, NULL), 0);
    assert_int_equal(release_contents_encode(&contents, &manifest, NULL), 0);
    return manifest;
}

/* A change here changes the digest that every recipe gives. */
TEST(a_manifest_has_one_form_however_its_configuration_was_written) {
    AUTO_FREE char *brief =
        manifest_of("{'env': {'b': '=', 'a.a': ''}, 'apps': [{'name': 'x', 'command': 'y'}]}");
    AUTO_FREE char *expected = text_format(
        "{\"config\":{\"apps\":[{\"command\":[\"/bin/sh\",\"-c\",\"y\"],\"env\":{},\"name\":\"x\","
        "\"readiness\":{\"type\":\"launch\"},\"startup_policy\":\"required\","
        "\"startup_timeout_secs\":30,\"user\":null,\"working_directory\":null}],"
        "\"env\":{\"a.a\":\"\",\"b\":\"=\"},\"user\":null,\"working_directory\":null},"
        "\"format\":1,\"root\":\"%s\"}",
        digest_of_text("disk").text);
    assert_string_equal(brief, expected);
}

TEST(a_manifest_and_a_copy_keep_all_of_a_configuration) {
    AUTO_FREE char *manifest = manifest_of(
        "{'user': '1:2', 'working_directory': '/w', 'env': {'A': 'two\\nlines'}, 'apps': [{"
        "'name': 'x', 'command': ['y', ''], 'user': 'u', 'working_directory': 'd', 'env': {'B': "
        "'b'}, 'readiness': {'type': 'exec', 'command': 'z'}, 'startup_timeout_secs': 7,"
        "'startup_policy': 'best-effort'}]}");
    json_auto_t *object = json_loads(manifest, 0, NULL);
    AUTO(release_contents_clear) struct release_contents read = {0};
    assert_int_equal(release_contents_decode(object, &read, NULL), 0);
    assert_int_equal(read.config.apps.items[0].timeout, 7 * SECOND);
    assert_false(read.config.apps.items[0].required);

    AUTO(release_contents_clear) struct release_contents copy = {.root = read.root};
    AUTO_FREE char *again = NULL;
    image_config_copy(&copy.config, &read.config);
    release_contents_clear(&read);
    assert_int_equal(release_contents_encode(&copy, &again, NULL), 0);
    assert_string_equal(again, manifest);
}

TEST(a_bad_configuration_is_refused_with_its_place) {
    static const char *const cases[][2] = {
        {"{'working_directory': 'srv'}", "working_directory"},
        {"{'env': {'A=B': ''}}", "env"},
        {"{'env': {'A': 'a\\u0000'}}", "env.A"},
        {"{'apps': [{'name': 'a b', 'command': 'x'}]}", "apps[0].name"},
        {"{'apps': [{'name': 'a'}]}", "apps[0].command"},
        {"{'apps': [{'name': 'a', 'command': ['']}]}", "apps[0].command[0]"},
        {"{'apps': [{'name': 'a', 'command': 'x', 'port': 1}]}", "apps[0].port"},
        {"{'apps': [{'name': 'a', 'command': 'x'}, {'name': 'a', 'command': 'y'}]}", "apps[1]"},
        {"{'apps': [{'name': 'a', 'command': 'x', 'startup_timeout_secs': 61}]}",
         "apps[0].startup_timeout_secs"},
        {"{'apps': [{'name': 'a', 'command': 'x', 'readiness': {'type': 'exec'}}]}",
         "apps[0].readiness.command"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO(image_config_clear) struct image_config config = {0};
        struct error error = {0};
        assert_true(read_config(cases[i][0], &config, &error) < 0);
        assert_string_equal(error_find_detail(&error, "field") ?: "", cases[i][1]);
    }
}

TEST(what_could_not_be_read_back_does_not_become_a_release) {
    AUTO(release_contents_clear) struct release_contents contents = {.root = digest_of_text("")};
    AUTO_FREE char *manifest = NULL;
    for (int i = 0; i <= IMAGE_VARIABLES_MAX; i++)
        text_list_add_format(&contents.config.environment, "V%d=", i);
    assert_int_equal(release_contents_encode(&contents, &manifest, NULL), -ERROR_INVALID);

    text_list_clear(&contents.config.environment);
    text_list_add(&contents.config.environment, "A=\xff");
    assert_int_equal(release_contents_encode(&contents, &manifest, NULL), -ERROR_INVALID);
}

TEST(a_relative_directory_is_taken_from_the_layer_below) {
    static const char *const cases[][3] = {
        {NULL, NULL, ""},        {NULL, "a", "a"}, {"/srv", NULL, "/srv"},
        {"/srv", "a", "/srv/a"}, {"/", "a", "/a"}, {"/srv", "/a", "/a"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO(process_context_clear) struct process_context context = {0};
        process_context_add(&context, NULL, cases[i][0], NULL);
        process_context_add(&context, NULL, cases[i][1], NULL);
        assert_string_equal(context.directory, cases[i][2]);
        assert_string_equal(context.user, "root");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_manifest_has_one_form_however_its_configuration_was_written),
        cmocka_unit_test(a_manifest_and_a_copy_keep_all_of_a_configuration),
        cmocka_unit_test(a_bad_configuration_is_refused_with_its_place),
        cmocka_unit_test(what_could_not_be_read_back_does_not_become_a_release),
        cmocka_unit_test(a_relative_directory_is_taken_from_the_layer_below),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
