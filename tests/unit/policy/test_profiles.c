#include "policy/helpers.h"

#define PROFILES AUTO(egress_profiles_clear) struct egress_profiles
#define ONE "'allow':[{'domain':'a.test'}]"
#define THREE                                                                                      \
    "{'sensor':{'allow':[{'ip':'192.0.2.1'}],'tls_interception_exemptions':[{'ip':'192.0.2.1'}]}," \
    "\r\n"                                                                                         \
    " 'mirror':{'default':true," ONE "},\r\n 'audit':{'default':true," ONE "}}\r\n"

static int parse(const char *text, struct egress_profiles *ret_profiles, struct error *error) {
    AUTO_FREE char *quoted = with_double_quotes(text);
    return egress_profiles_parse(quoted, "P", ret_profiles, error);
}

TEST(a_header_changes_the_default_choice) {
    const char *cases[][2] = {{NULL, "audit mirror"},
                              {"+sensor -audit", "mirror sensor"},
                              {"+audit -sensor", "audit mirror"},
                              {"-mirror -audit", ""}};
    PROFILES profiles = {0};
    assert_int_equal(parse(UTF8_BYTE_ORDER_MARK THREE, &profiles, NULL), 0);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *choice = NULL;
        assert_int_equal(egress_profiles_choose(&profiles, cases[i][0], &choice, NULL), 0);
        assert_string_equal(choice, cases[i][1]);
    }
}

TEST(a_bad_header_says_what_is_wrong) {
    const char *cases[][2] = {
        {"", "single spaces"},
        {"+", "single spaces"},
        {"sensor", "single spaces"},
        {"+sensor  -audit", "single spaces"},
        {"+sensor,-audit", "single spaces"},
        {"+sensor\t-audit", "single spaces"},
        {"+Sensor", "single spaces"},
        {"+sensor +sensor", "repeats"},
        {"+audit -audit", "both adds and removes"},
        {"-nothing", "unknown profile \"nothing\""},
    };
    PROFILES profiles = {0};
    assert_int_equal(parse(THREE, &profiles, NULL), 0);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char *choice = NULL;
        struct error error;
        assert_int_equal(egress_profiles_choose(&profiles, cases[i][0], &choice, &error),
                         -ERROR_INVALID);
        assert_mentions(error.message, cases[i][1]);
    }
}

TEST(a_mistake_in_the_profiles_is_named_by_its_place) {
    const char *cases[][2] = {
        {"{\n'a':", "P is not valid JSON at line 2"},
        {"{'a':{" ONE "},'a':{" ONE "}}", "duplicate object key"},
        {"[]", "P must be an object"},
        {"{'A':{" ONE "}}", "P.A must be named with"},
        {"{'a':{}}", "P.a.allow is required"},
        {"{'a':{'allow':[]}}", "P.a.allow must have 1 to"},
        {"{'a':{" ONE ",'deny':[]}}", "P.a.deny is not a known field"},
        {"{'a':{" ONE ",'default':1}}", "P.a.default must be true or false"},
        {"{'a':{'allow':[{'ip':'192.0.2.1'},{'wildcard_domain':'*.a.test'}]}}",
         "P.a.allow[1] is a wildcard"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        PROFILES profiles = {0};
        struct error error;
        assert_true(parse(cases[i][0], &profiles, &error) < 0);
        assert_mentions(error.message, cases[i][1]);
    }
}

TEST(blank_text_is_no_profiles) {
    PROFILES profiles = {0};
    assert_int_equal(parse(" \r\n", &profiles, NULL), 0);
    assert_int_equal(profiles.count, 0);
}

TEST(a_profile_that_is_gone_grants_nothing_and_is_reported) {
    PROFILES profiles = {0};
    AUTO(egress_grant_clear) struct egress_grant grant = {0};
    struct error error;
    assert_int_equal(parse(THREE, &profiles, NULL), 0);
    assert_int_equal(egress_profiles_grant(&profiles, "gone sensor", &grant, &error),
                     -ERROR_UNAVAILABLE);
    assert_mentions(error.message, "\"gone\"");
    assert_int_equal(grant.allow.count, 1);
    assert_int_equal(grant.exemptions.count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_header_changes_the_default_choice),
        cmocka_unit_test(a_bad_header_says_what_is_wrong),
        cmocka_unit_test(a_mistake_in_the_profiles_is_named_by_its_place),
        cmocka_unit_test(blank_text_is_no_profiles),
        cmocka_unit_test(a_profile_that_is_gone_grants_nothing_and_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
