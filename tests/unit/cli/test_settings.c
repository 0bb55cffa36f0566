#include "../unit.h"

#include "base/text.h"
#include "cli/settings.h"

#define WORDS(...) ((char *const[]){__VA_ARGS__, NULL})
#define NO_WORDS ((char *const[]){NULL})
#define RUN (SETTINGS_SANDBOX | SETTINGS_COMMAND)
#define CREATE (SETTINGS_SANDBOX | SETTINGS_CREATE)

/* Reads with only `variables` in the environment. */
static int read_with(unsigned group, char *const *variables, char *const *arguments,
                     struct settings *ret_settings, struct error *error) {
    clearenv();
    setenv("HOME", "/home/someone", 1);
    setenv("BERTH_CONFIG", "/dev/null", 1);
    for (; *variables; variables++)
        putenv(*variables);
    const struct settings_scope scope = {group, group == RUN ? 0 : SETTINGS_NO_COMMAND, NULL};
    return settings_read(&scope, arguments, ret_settings, error);
}

static struct settings accepted(unsigned group, char *const *variables, char *const *arguments) {
    struct settings settings = {0};
    assert_int_equal(read_with(group, variables, arguments, &settings, NULL), 0);
    return settings;
}

static void expect_refused(unsigned group, char *const *variables, char *const *arguments,
                           const char *start_of_message) {
    AUTO(settings_clear) struct settings settings = {0};
    struct error error = {0};
    assert_int_equal(read_with(group, variables, arguments, &settings, &error), -ERROR_INVALID);
    assert_memory_equal(error.message, start_of_message, strlen(start_of_message));
}

TEST(the_defaults_are_loopback_and_the_jail) {
    AUTO(settings_clear) struct settings settings = accepted(SETTINGS_SERVER, NO_WORDS, NO_WORDS);

    assert_string_equal(settings.listen, "127.0.0.1:8080");
    assert_string_equal(settings.data_listen, "127.0.0.1:8090");
    assert_string_equal(settings.node.data_directory,
                        geteuid() == 0 ? "/var/lib/berth" : "/home/someone/.local/share/berth");
    assert_false(settings.node.host.no_jail);
    assert_null(settings.data_public_url);
    assert_int_equal(settings.deadline_scale, 1);
}

TEST(a_flag_wins_even_over_a_twin_that_is_wrong) {
    AUTO(settings_clear) struct settings settings = accepted(
        SETTINGS_SERVER, WORDS("BERTH_RUNTIME=wrong", "BERTH_NO_JAIL=1", "BERTH_MAX_SANDBOXES=3"),
        WORDS("--runtime", "qemu", "--no-jail=false"));

    assert_string_equal(settings.node.runtime, "qemu");
    assert_false(settings.node.host.no_jail);
    assert_int_equal(settings.max_sandboxes, 3);
}

TEST(a_twin_wins_over_an_alias_unless_it_is_empty) {
    AUTO(settings_clear) struct settings twin =
        accepted(RUN, WORDS("BERTH_TEMPLATE=a", "SPACE_TEMPLATE=b"), NO_WORDS);
    AUTO(settings_clear) struct settings alias =
        accepted(RUN, WORDS("BERTH_TEMPLATE=", "SPACE_TEMPLATE=b"), NO_WORDS);

    assert_string_equal(twin.template, "a");
    assert_string_equal(alias.template, "b");
}

TEST(a_duration_of_the_server_is_whole_seconds) {
    AUTO(settings_clear) struct settings settings =
        accepted(SETTINGS_SERVER, NO_WORDS, WORDS("--displace-after=1.5m"));

    assert_int_equal(settings.displace_after, 90);
    expect_refused(SETTINGS_SERVER, NO_WORDS, WORDS("--displace-after=0.5s"),
                   "--displace-after must be a duration of whole seconds");
}

TEST(a_variable_cannot_add_to_what_an_update_changes) {
    AUTO(settings_clear) struct settings settings =
        accepted(SETTINGS_UPDATE, WORDS("BERTH_MEMORY=128", "BERTH_METADATA=a=b"), NO_WORDS);

    assert_int_equal(settings.memory_mib, 0);
    assert_int_equal(settings.metadata.count, 0);
}

TEST(flags_that_exclude_each_other_are_refused_but_a_variable_gives_way) {
    expect_refused(CREATE, NO_WORDS, WORDS("--template=a", "--snapshot=b"),
                   "give --snapshot or --template, not both");

    AUTO(settings_clear) struct settings settings =
        accepted(CREATE, WORDS("SPACE_TEMPLATE=a"), WORDS("--snapshot=b"));
    AUTO(settings_clear) struct settings reverse =
        accepted(CREATE, WORDS("BERTH_SNAPSHOT=b"), WORDS("--template=a"));
    assert_string_equal(settings.snapshot, "b");
    assert_null(reverse.snapshot);
}

TEST(a_path_is_made_absolute) {
    assert_int_equal(chdir("/usr"), 0);
    AUTO(settings_clear) struct settings settings =
        accepted(SETTINGS_SERVER, NO_WORDS, WORDS("--data-dir=a b"));
    assert_string_equal(settings.node.data_directory, "/usr/a b");
}

TEST(a_repeated_flag_makes_a_list_that_replaces_its_twin) {
    AUTO(settings_clear) struct settings settings =
        accepted(RUN, WORDS("BERTH_ENV=C=3"), WORDS("--env", "A=1", "--env=B=2=3"));

    assert_int_equal(settings.environment.count, 2);
    assert_string_equal(settings.environment.items[1], "B=2=3");
}

TEST(flags_end_at_the_first_operand_or_at_two_dashes) {
    AUTO(settings_clear) struct settings bare =
        accepted(RUN, NO_WORDS, WORDS("ls", "--help", "--"));
    AUTO(settings_clear) struct settings dashes =
        accepted(RUN, NO_WORDS, WORDS("--", "--user", ""));

    assert_false(bare.help);
    assert_int_equal(bare.operands.count, 3);
    assert_null(dashes.user);
    assert_int_equal(dashes.operands.count, 2);
}

TEST(a_bad_value_names_its_source_and_what_is_allowed) {
    expect_refused(SETTINGS_SERVER, NO_WORDS, WORDS("--runtime", "qem"),
                   "--runtime must be auto|firecracker|qemu");
    expect_refused(SETTINGS_SERVER, WORDS("BERTH_DEADLINE_SCALE=1001"), NO_WORDS,
                   "BERTH_DEADLINE_SCALE must be a whole number from 1 to 1000");
    expect_refused(SETTINGS_SERVER, WORDS("BERTH_NO_JAIL=maybe"), NO_WORDS,
                   "BERTH_NO_JAIL must be 1");
    expect_refused(SETTINGS_SERVER, WORDS("SPACE_DATA_PLANE_PUBLIC_URL=host"), NO_WORDS,
                   "SPACE_DATA_PLANE_PUBLIC_URL must be a URL");
    expect_refused(RUN, NO_WORDS, WORDS("--vcpu", "0"), "--vcpu must be a whole number");
    expect_refused(RUN, NO_WORDS, WORDS("--timeout", "30"), "--timeout must be a duration");
    expect_refused(RUN, NO_WORDS, WORDS("--env", "=1"), "--env must be NAME=VALUE");
    expect_refused(RUN, NO_WORDS, WORDS("--cwd", "/\xff"), "--cwd must be UTF-8");
}

TEST(a_listen_address_needs_a_literal_host_and_a_port) {
    static char *const bad[] = {"8080",    ":8080",          "[:1", "[]:1", "::1:80",
                                "host:80", "127.0.0.1:65536"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        expect_refused(SETTINGS_SERVER, NO_WORDS, WORDS("--listen", bad[i]), "--listen must be");

    AUTO(settings_clear) struct settings settings = accepted(
        SETTINGS_SERVER, NO_WORDS, WORDS("--listen=[::1]:0", "--data-listen=localhost:65535"));
    assert_string_equal(settings.listen, "[::1]:0");
}

TEST(a_flag_must_be_the_verbs_own_and_have_its_value) {
    expect_refused(RUN, NO_WORDS, WORDS("--no-jail"), "there is no flag --no-jail");
    expect_refused(SETTINGS_SERVER, NO_WORDS, WORDS("--no"), "there is no flag --no");
    expect_refused(SETTINGS_SERVER, NO_WORDS, WORDS("--data-dir"), "--data-dir needs a value");
    expect_refused(SETTINGS_SERVER, NO_WORDS, WORDS("--data-dir="), "--data-dir needs a value");
    expect_refused(SETTINGS_SERVER, NO_WORDS, WORDS("--data-dir", "--ephemeral"),
                   "--data-dir needs a value");
}

TEST(every_row_of_the_table_is_complete_and_unique) {
    for (size_t i = 0; i < setting_count; i++) {
        const struct setting *row = &setting_table[i];
        assert_int_equal(row->placeholder == NULL, row->kind == SETTING_SWITCH);
        assert_int_equal(row->most > 0, row->kind == SETTING_NUMBER || row->kind == SETTING_COUNT);
        assert_int_equal(row->members != NULL, row->kind == SETTING_JSON);

        for (const struct setting *other = setting_table; other < row; other++)
            assert_false((other->groups & row->groups) &&
                         (text_equal(other->flag, row->flag) || other->offset == row->offset ||
                          (row->letter && other->letter == row->letter)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_are_loopback_and_the_jail),
        cmocka_unit_test(a_flag_wins_even_over_a_twin_that_is_wrong),
        cmocka_unit_test(a_twin_wins_over_an_alias_unless_it_is_empty),
        cmocka_unit_test(a_duration_of_the_server_is_whole_seconds),
        cmocka_unit_test(a_variable_cannot_add_to_what_an_update_changes),
        cmocka_unit_test(flags_that_exclude_each_other_are_refused_but_a_variable_gives_way),
        cmocka_unit_test(a_path_is_made_absolute),
        cmocka_unit_test(a_repeated_flag_makes_a_list_that_replaces_its_twin),
        cmocka_unit_test(flags_end_at_the_first_operand_or_at_two_dashes),
        cmocka_unit_test(a_bad_value_names_its_source_and_what_is_allowed),
        cmocka_unit_test(a_listen_address_needs_a_literal_host_and_a_port),
        cmocka_unit_test(a_flag_must_be_the_verbs_own_and_have_its_value),
        cmocka_unit_test(every_row_of_the_table_is_complete_and_unique),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
