#include "policy/helpers.h"

#define BINDING(header) \
    "{'header_name':'" header "','credential_reference_id':'" SOME_CREDENTIAL "'}"

static struct credential_rules rules;
static struct credential_match matches[CREDENTIAL_MATCHES_MAX];

static int read_rules(void **state __attribute__((unused))) {
    json_auto_t *array = json_of(
        "[{'rule_id':'narrow','destination':{'exact_host':'A.test','path_prefix':'/org/repo'},"
        "  'supported_http_methods':['GET','PROPFIND'],"
        "  'credential_header_bindings':[" BINDING(
            "Authorization") "]},"
                             " {'rule_id':'wide','destination':{'exact_host':'a.test'},"
                             "  'supported_http_methods':['PROPFIND'],"
                             "  'credential_header_bindings':[" BINDING(
                                 "authorization") "," BINDING("x-key") "]}]");
    return credential_rules_from_json(array, "rules", &rules, NULL);
}

static int clear_rules(void **state __attribute__((unused))) {
    credential_rules_clear(&rules);
    return 0;
}

static size_t match(const char *host, uint16_t port, const char *method, const char *target) {
    struct host_name name = name_of(host);
    return credential_rules_match(&rules, &(struct credential_request){&name, port, method, target},
                                  matches);
}

TEST(a_rule_binds_one_host_port_and_set_of_methods) {
    assert_int_equal(match("a.test", 443, "GET", "/org/repo"), 1);
    assert_int_equal(match("x.a.test", 443, "GET", "/org/repo"), 0);
    assert_int_equal(match("a.test", 8443, "GET", "/org/repo"), 0);
    assert_int_equal(match("a.test", 443, "POST", "/org/repo"), 0);
    assert_int_equal(match("a.test", 443, "get", "/org/repo"), 0);
}

TEST(the_first_rule_wins_for_each_header) {
    assert_int_equal(match("a.test", 443, "PROPFIND", "/org/repo/x"), 2);
    assert_string_equal(matches[0].rule->id, "narrow");
    assert_string_equal(matches[0].binding->header, "authorization");
    assert_string_equal(matches[1].rule->id, "wide");
    assert_string_equal(matches[1].binding->header, "x-key");
}

static const char *rule_for(const struct credential_rules *list, const char *host) {
    struct host_name name = name_of(host);
    size_t count =
        credential_rules_match(list, &(struct credential_request){&name, 443, "GET", "/"}, matches);
    assert_true(count <= 1);
    return count == 1 ? matches[0].rule->id : "none";
}

#define RULE(id, host)                                                               \
    "{'rule_id':'" id "','destination':{" host "},'supported_http_methods':['GET']," \
    "'credential_header_bindings':[" BINDING(id) "]}"

TEST(only_the_rules_for_the_closest_name_count) {
    const char *const texts[] = {RULE("wide", "'wildcard_host':'*.a.test'"),
                                 RULE("exact", "'exact_host':'x.b.a.test'"),
                                 RULE("narrow", "'wildcard_host':'*.b.a.test'")};
    json_auto_t *array = json_array();
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        json_array_append_new(array, json_of(texts[i]));
    struct credential_rules list;
    MUST(credential_rules_from_json(array, "rules", &list, &error));

    assert_string_equal(rule_for(&list, "x.b.a.test"), "exact");
    assert_string_equal(rule_for(&list, "y.x.b.a.test"), "narrow");
    assert_string_equal(rule_for(&list, "b.a.test"), "wide");
    assert_string_equal(rule_for(&list, "a.test"), "none");
    assert_string_equal(rule_for(&list, "nota.test"), "none");
    credential_rules_clear(&list);
}

TEST(ordinary_paths_below_the_prefix_match) {
    const char *good[] = {"/org/repo/",
                          "/org/repo?next=../x",
                          "/org/repo/@scope%2fname",
                          "/org/repo/compare/a...b",
                          "/org/repo/.github/a%20b",
                          "/org/repo/caf%C3%A9",
                          "/org/repo/100%"};
    for (size_t i = 0; i < ARRAY_SIZE(good); i++)
        if (match("a.test", 443, "GET", good[i]) != 1)
            fail_msg("%s did not match", good[i]);
}

TEST(no_path_trick_widens_the_prefix) {
    const char *bad[] = {"",
                         "*",
                         "/org",
                         "/org/repository",
                         "/org/repo.git",
                         "/org/repo;x",
                         "/ORG/repo",
                         "//org/repo",
                         "/org/repo%2fx",
                         "/x?/org/repo",
                         "https://b.test/org/repo",
                         "/org/repo/..",
                         "/org/repo/../x",
                         "/org/repo/..?x",
                         "/org/repo/%2e%2E/x",
                         "/org/repo/.%2e/x",
                         "/org/repo/..%2fx",
                         "/org/repo/a%2f..%2f..%2fx",
                         "/org/repo/..\\x",
                         "/org/repo/..%5cx",
                         "/org/repo/..;a/x",
                         "/org/repo/..%20/x",
                         "/org/repo/.../x",
                         "/org/repo/%252e%252e/x",
                         "/org/repo/%25%32%65./x",
                         "/org/repo/%252525252e./x",
                         "/org/repo/%c0%ae%c0%ae/x",
                         "/org/repo/%u002e%u002e/x",
                         "/org/repo/%ef%bc%8e%ef%bc%8e/x",
                         "/org/repo/.%09./x",
                         "/org/repo/..%00/x",
                         "/org/repo/#/../../x"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        if (match("a.test", 443, "GET", bad[i]) != 0)
            fail_msg("%s matched", bad[i]);
}

TEST(a_secret_is_written_in_its_format_and_cannot_start_a_header) {
    AUTO_FREE char *raw = credential_binding_render(&(struct credential_binding){0}, "s3");
    AUTO_FREE char *bearer =
        credential_binding_render(&(struct credential_binding){.format = CREDENTIAL_BEARER}, "s3");
    AUTO_FREE char *basic = credential_binding_render(
        &(struct credential_binding){.format = CREDENTIAL_BASIC, .username = "git"}, "s3");
    assert_string_equal(raw, "s3");
    assert_string_equal(bearer, "Bearer s3");
    assert_string_equal(basic, "Basic Z2l0OnMz");
    assert_null(credential_binding_render(&(struct credential_binding){0}, "a\r\nhost: b.test"));
}

TEST(a_credential_is_listed_once) {
    struct credential_id ids[POLICY_CREDENTIALS_MAX];
    assert_int_equal(credential_rules_list_ids(&rules, ids), 1);
    assert_string_equal(ids[0].text, SOME_CREDENTIAL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rule_binds_one_host_port_and_set_of_methods),
        cmocka_unit_test(the_first_rule_wins_for_each_header),
        cmocka_unit_test(only_the_rules_for_the_closest_name_count),
        cmocka_unit_test(ordinary_paths_below_the_prefix_match),
        cmocka_unit_test(no_path_trick_widens_the_prefix),
        cmocka_unit_test(a_secret_is_written_in_its_format_and_cannot_start_a_header),
        cmocka_unit_test(a_credential_is_listed_once),
    };
    return cmocka_run_group_tests(tests, read_rules, clear_rules);
}
