#include <string.h>

#include "../unit.h"
#include "agent/hosts.h"

#define OWN_LINE(name) "127.0.1.1\t" name " # this line is rewritten by berth-agent\n"

static void expect_rewrite(const char *old, const char *expected) {
    AUTO(buffer_clear) struct buffer result = BUFFER_WITH_LIMIT(KIB);
    hosts_rewrite(old, strlen(old), "new", &result);
    assert_string_equal(buffer_text(&result), expected);
}

TEST(an_empty_file_gets_localhost_too) {
    expect_rewrite("", "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost\n" OWN_LINE("new"));
}

TEST(only_the_agents_own_line_is_replaced) {
    expect_rewrite("::1 localhost\n" OWN_LINE("old") "\n127.0.1.1 mine\n" OWN_LINE("older"),
                   "::1 localhost\n" OWN_LINE("new") "\n127.0.1.1 mine\n");
}

TEST(a_last_line_without_a_newline_stays_a_line) {
    expect_rewrite("::1 localhost", "::1 localhost\n" OWN_LINE("new"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_file_gets_localhost_too),
        cmocka_unit_test(only_the_agents_own_line_is_replaced),
        cmocka_unit_test(a_last_line_without_a_newline_stays_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
