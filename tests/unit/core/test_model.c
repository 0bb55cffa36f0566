#include "base/clock.h"
#include "base/text.h"
#include "model/duration.h"
#include "model/environment.h"
#include "model/id.h"
#include "model/template.h"
#include "model/token.h"
#include "unit.h"

TEST(ids_are_version_7_and_sort_by_age) {
    struct sandbox_id previous = sandbox_id_generate();
    for (int i = 0; i < 10000; i++) {
        struct sandbox_id id = sandbox_id_generate();
        struct sandbox_id parsed;
        assert_true(strcmp(previous.text, id.text) < 0);
        assert_int_equal(sandbox_id_parse(id.text, &parsed, NULL), 0);
        assert_int_equal(id.text[18], '7');
        assert_non_null(strchr("89ab", id.text[23]));
        previous = id;
    }
}

TEST(an_id_of_another_shape_is_refused) {
    const char *bad[] = {"",
                         "sbx_",
                         "sbx_../../etc",
                         "op_01a2accf-fdaf-7000-ae39-7b318550b78a",
                         "sbx_01a2accf-fdaf-7000-ae39-7b318550b78a/",
                         "sbx_01a2accffdaf7000ae397b318550b78a"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        struct sandbox_id id;
        struct error error;
        assert_int_equal(sandbox_id_parse(bad[i], &id, &error), -ERROR_INVALID);
        assert_string_equal(error_find_detail(&error, "field"), "sandbox_id");
    }
}

TEST(durations_are_exact_and_round_up) {
    const struct {
        const char *text;
        int64_t value;
    } cases[] = {
        {"30s", 30000},
        {"1.5m", 90000},
        {"0.1h", 360000},
        {"999999999d", 999999999 * DAY},
        {"0.000000000000000000001s", 1},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        int64_t value = 0;
        assert_int_equal(duration_parse("timeout", cases[i].text, &value, NULL), 0);
        assert_int_equal(value, cases[i].value);
    }
}

TEST(a_duration_of_another_shape_is_refused) {
    const char *bad[] = {"",    "s",    "30",    "0s",          "0.0m",
                         "-1s", "+1s",  "1.s",   ".5s",         "1 s",
                         "1ms", "1e3s", "1h30m", "1000000000s", "0.0000000000000000000001s"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        int64_t value = 0;
        assert_int_equal(duration_parse("timeout", bad[i], &value, NULL), -ERROR_WRONG_SHAPE);
    }
}

TEST(a_template_is_named_by_tag_or_by_digest) {
    struct template_reference reference;
    assert_int_equal(template_reference_parse("seed", &reference, NULL), 0);
    assert_string_equal(reference.tag, "latest");
    assert_int_equal(template_reference_parse("a.b-c:_v1.2", &reference, NULL), 0);
    assert_string_equal(reference.name, "a.b-c");
    assert_string_equal(reference.tag, "_v1.2");
    assert_int_equal(template_reference_parse("a@sha256:0123456789ab", &reference, NULL), 0);
    assert_string_equal(reference.digest.text, "0123456789ab");
    assert_string_equal(reference.tag, "");

    const char *bad[] = {"",
                         ".",
                         "..",
                         "a/b",
                         ":t",
                         "a:",
                         "a:.t",
                         "a:t:u",
                         "a@sha256:0123456789a",
                         "a@md5:0123456789ab",
                         "a:t@sha256:0123456789ab",
                         "a b"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_int_equal(template_reference_parse(bad[i], &reference, NULL), -ERROR_INVALID);
}

TEST(an_environment_is_bounded_in_total) {
    AUTO(text_list_clear) struct text_list environment = {0};
    char value[8192] = "";
    memset(value, 'x', sizeof value - 1);
    for (char name[] = "H"; *name >= 'A'; --*name)
        assert_int_equal(environment_add(&environment, name, value, NULL), 0);

    assert_int_equal(environment_add(&environment, "I", "", NULL), -ERROR_INVALID);
    assert_int_equal(environment.count, 8);
    assert_non_null(text_after(environment.items[0], "A=x"));
}

TEST(neither_kind_of_token_has_the_shape_of_the_other) {
    struct token management = token_generate(TOKEN_MANAGEMENT);
    struct token attach = token_generate(TOKEN_ATTACH);
    assert_true(token_has_shape(management.text, TOKEN_MANAGEMENT));
    assert_true(token_has_shape(attach.text, TOKEN_ATTACH));
    assert_false(token_has_shape(management.text, TOKEN_ATTACH));
    assert_false(token_has_shape(attach.text, TOKEN_MANAGEMENT));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_version_7_and_sort_by_age),
        cmocka_unit_test(an_id_of_another_shape_is_refused),
        cmocka_unit_test(durations_are_exact_and_round_up),
        cmocka_unit_test(a_duration_of_another_shape_is_refused),
        cmocka_unit_test(a_template_is_named_by_tag_or_by_digest),
        cmocka_unit_test(an_environment_is_bounded_in_total),
        cmocka_unit_test(neither_kind_of_token_has_the_shape_of_the_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
