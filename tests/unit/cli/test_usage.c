#include "../unit.h"

#include "base/text.h"
#include "cli/verbs.h"

#define WORDS(...) ((char *const[]){__VA_ARGS__, NULL})

static int read_for(const char *operands, char *const *arguments, struct settings *ret_settings,
                    struct error *error) {
    const struct verb verb = {.operands = operands, .groups = SETTINGS_EXEC | SETTINGS_FORK};
    return verb_read_arguments(&verb, arguments, ret_settings, error);
}

static void expect_refused(const char *operands, char *const *arguments, const char *message) {
    AUTO(settings_clear) struct settings settings = {0};
    struct error error = {0};
    assert_int_equal(read_for(operands, arguments, &settings, &error), -ERROR_INVALID);
    assert_string_equal(error.message, message);
}

TEST(flags_may_follow_operands_until_two_dashes) {
    AUTO(settings_clear) struct settings settings = {0};
    assert_int_equal(
        read_for("SANDBOX...", WORDS("a", "-n", "3", "b", "--", "-d"), &settings, NULL), 0);

    assert_int_equal(settings.count, 3);
    assert_false(settings.detach);
    assert_int_equal(settings.operands.count, 3);
}

TEST(flags_end_where_the_command_begins) {
    AUTO(settings_clear) struct settings settings = {0};
    assert_int_equal(
        read_for("SANDBOX CMD...", WORDS("a", "-d", "ls", "-n", "3", "--"), &settings, NULL), 0);

    assert_true(settings.detach);
    assert_int_equal(settings.count, 1);
    assert_int_equal(settings.operands.count, 5);
}

TEST(operands_are_counted_as_the_help_shows_them) {
    expect_refused("SANDBOX SNAPSHOT", WORDS("a"), "SNAPSHOT is missing");
    expect_refused("SANDBOX [PROCESS]", WORDS("-d"), "SANDBOX is missing");
    expect_refused("SANDBOX [PROCESS]", WORDS("a", "b", "c"), "\"c\" is one operand too many");
    expect_refused(NULL, WORDS("a"), "\"a\" is not a flag");
    expect_refused("SANDBOX", WORDS("-dn"), "there is no flag -dn");
    expect_refused("SANDBOX", WORDS("\xff"), "\"?\" is not UTF-8");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_may_follow_operands_until_two_dashes),
        cmocka_unit_test(flags_end_where_the_command_begins),
        cmocka_unit_test(operands_are_counted_as_the_help_shows_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
