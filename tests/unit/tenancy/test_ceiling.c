/* What a ceiling leaves of a policy and profiles that allow everything. No packet is sent. */
#include "policy/helpers.h"

#define RULES AUTO(egress_rules_clear) struct egress_rules

/* By way of the text that a gateway gets. */
static struct egress_rules under(const char *ceiling) {
    json_auto_t *object = ceiling ? json_of(ceiling) : NULL;
    struct place root = place_root(object, "ceiling");
    AUTO(egress_grant_clear) struct egress_grant grant = {0};
    AUTO(egress_settings_clear) struct egress_settings settings = {0};
    struct destination range;
    assert_int_equal(egress_ceiling_from_json(&root, &grant.ceiling, NULL), 0);
    assert_int_equal(destination_parse("10.0.0.0/8", &range, NULL), 0);
    destination_list_add(&settings.opened, &range);
    destination_list_add(&grant.allow, &range);

    struct egress_rules rules;
    AUTO_FREE char *text =
        egress_rules_to_text("{\"egress\": {\"default_action\": \"allow\"}}", &grant, &settings);
    assert_int_equal(egress_rules_from_text(text, &rules, NULL), 0);
    return rules;
}

static bool reaches_name(const struct egress_rules *rules, const char *text, const char *resolved,
                         uint16_t port, enum egress_traffic traffic) {
    struct host_name name = name_of(text);
    struct address address = address_of(resolved);
    return egress_decide_query(rules, &name).allowed &&
           egress_decide_name(rules, &name, NULL, port, traffic).allowed &&
           egress_decide_name(rules, &name, &address, port, traffic).allowed;
}

static bool reaches_site(const struct egress_rules *rules, const char *name, const char *resolved) {
    return reaches_name(rules, name, resolved, 443, TRAFFIC_WEB);
}

static bool reaches_address(const struct egress_rules *rules, const char *text) {
    struct address address = address_of(text);
    return egress_decide_address(rules, &address, NULL, 443).allowed;
}

TEST(an_empty_ceiling_leaves_nothing_and_none_leaves_all) {
    RULES none = under(NULL);
    RULES empty = under("{}");
    assert_true(reaches_site(&none, "a.test", "10.0.0.1") && reaches_address(&none, "192.0.2.1"));
    assert_false(reaches_site(&empty, "a.test", "192.0.2.1"));
    assert_false(reaches_address(&empty, "192.0.2.1") || reaches_address(&empty, "10.0.0.1"));
}

TEST(a_name_in_a_ceiling_opens_no_other_name_no_address_and_only_the_web) {
    RULES rules = under("{'allow': [{'domain': 'a.test'}, {'domain': 'git.test', 'port': 22}]}");
    assert_true(reaches_site(&rules, "a.test", "192.0.2.1"));
    assert_false(reaches_site(&rules, "b.test", "192.0.2.1"));
    assert_false(reaches_address(&rules, "192.0.2.1"));
    assert_false(reaches_name(&rules, "a.test", "192.0.2.1", 22, TRAFFIC_OTHER));
    assert_true(reaches_name(&rules, "git.test", "192.0.2.1", 22, TRAFFIC_OTHER));
    assert_false(reaches_site(&rules, "git.test", "192.0.2.1"));
}

TEST(a_private_address_must_be_both_opened_and_named) {
    RULES rules = under("{'allow_public': true, 'allow': [{'domain': 'a.test'},"
                        " {'cidr': '10.1.0.0/16'}, {'cidr': '192.168.0.0/16'}]}");
    assert_true(reaches_address(&rules, "192.0.2.1") && reaches_address(&rules, "10.1.0.1"));
    assert_true(reaches_site(&rules, "b.test", "10.1.0.1"));
    assert_false(reaches_address(&rules, "10.2.0.1") || reaches_site(&rules, "a.test", "10.2.0.1"));
    assert_false(reaches_address(&rules, "64:ff9b::10.2.0.1"));
    assert_false(reaches_address(&rules, "192.168.0.1"));
}

TEST(a_ceilings_denies_beat_its_allows) {
    RULES rules = under("{'allow_public': true, 'allow': [{'domain': 'b.test'}],"
                        " 'deny': [{'domain': 'b.test'}, {'ip': '192.0.2.9'}]}");
    assert_true(reaches_site(&rules, "a.test", "192.0.2.1"));
    assert_false(reaches_site(&rules, "b.test", "192.0.2.1"));
    assert_false(reaches_site(&rules, "a.test", "192.0.2.9"));
    assert_false(reaches_address(&rules, "64:ff9b::192.0.2.9"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_ceiling_leaves_nothing_and_none_leaves_all),
        cmocka_unit_test(a_name_in_a_ceiling_opens_no_other_name_no_address_and_only_the_web),
        cmocka_unit_test(a_private_address_must_be_both_opened_and_named),
        cmocka_unit_test(a_ceilings_denies_beat_its_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
