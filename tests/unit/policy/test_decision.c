/* The platform's ranges are tested here alone: no test aims a packet at them. */
#include "policy/helpers.h"

#define RULES AUTO(egress_rules_clear) struct egress_rules

static void add(struct destination_list *list, const char *texts) {
    AUTO_FREE char *copy = text_duplicate(texts);
    char *rest = copy;
    for (const char *text; (text = strsep(&rest, " "));) {
        struct destination destination;
        assert_int_equal(destination_parse(text, &destination, NULL), 0);
        destination_list_add(list, &destination);
    }
}

static struct egress_verdict query(const struct egress_rules *rules, const char *text) {
    struct host_name name = name_of(text);
    return egress_decide_query(rules, &name);
}

static struct egress_verdict by_name(const struct egress_rules *rules, const char *text,
                                     uint16_t port, enum egress_traffic traffic) {
    struct host_name name = name_of(text);
    return egress_decide_name(rules, &name, NULL, port, traffic);
}

/* As if a.test had resolved to it. */
static struct egress_verdict resolved(const struct egress_rules *rules, const char *text) {
    struct host_name name = name_of("a.test");
    struct address address = address_of(text);
    return egress_decide_name(rules, &name, &address, 443, TRAFFIC_WEB);
}

static struct egress_verdict by_address(const struct egress_rules *rules, const char *text,
                                        uint16_t port) {
    struct address address = address_of(text);
    return egress_decide_address(rules, &address, NULL, port);
}

static void assert_denied(struct egress_verdict verdict, const char *why) {
    if (verdict.allowed)
        fail_msg("allowed, as %s; expected \"%s\"", verdict.reason, why);
    assert_mentions(verdict.reason, why);
}

static void assert_unreachable(const struct egress_rules *rules, const char *address,
                               const char *why) {
    assert_denied(by_address(rules, address, 443), why);
    assert_denied(resolved(rules, address), why);
}

static void assert_reachable(const struct egress_rules *rules, const char *address) {
    if (!by_address(rules, address, 443).allowed || !resolved(rules, address).allowed)
        fail_msg("%s: %s", address, resolved(rules, address).reason);
}

static struct egress_rules allowing_all(void) {
    struct egress_rules rules = {.policy.allows_by_default = true};
    add(&rules.policy.allow, "0.0.0.0/0 ::/0 a.test");
    add(&rules.grant.allow, "0.0.0.0/0 ::/0 a.test");
    return rules;
}

TEST(with_no_policy_nothing_is_allowed) {
    RULES rules = {0};
    assert_denied(query(&rules, "a.test"), "no rule allows a.test");
    assert_denied(by_name(&rules, "a.test", 443, TRAFFIC_WEB), "no rule allows a.test:443");
    assert_denied(by_address(&rules, "192.0.2.1", 80), "no rule allows 192.0.2.1:80");
}

TEST(nobody_can_open_what_the_platform_denies) {
    const char *cases[][2] = {
        {"127.0.0.1", "loopback"},
        {"127.255.255.255", "loopback"},
        {"::1", "loopback"},
        {"0.0.0.0", "unspecified"},
        {"0.1.2.3", "unspecified"},
        {"::", "unspecified"},
        {"169.254.0.0", "link-local"},
        {"169.254.169.254", "link-local"},
        {"fe80::1", "link-local"},
        {"febf::1", "link-local"},
        {"224.0.0.1", "multicast"},
        {"239.255.255.255", "multicast"},
        {"ff02::1", "multicast"},
        {"255.255.255.255", "reserved"},
        {"198.19.0.1", "reserved"},
        {"192.0.0.192", "reserved"},
        {"100.100.100.200", "metadata"},
        {"168.63.129.16", "metadata"},
        {"fd00:ec2::254", "metadata"},
        {"fd20:ce::254", "metadata"},
        {"192.0.2.9", "host's own"},
        {"10.1.1.1", "host's own"},
        {"198.51.100.1", "the operator denies 198.51.100.0/24"},
    };
    RULES rules = allowing_all();
    add(&rules.settings.opened, "0.0.0.0/0 ::/0");
    add(&rules.settings.own, "192.0.2.9 10.1.1.1");
    add(&rules.settings.denied, "198.51.100.0/24 *.corp.test");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_unreachable(&rules, cases[i][0], cases[i][1]);
    assert_denied(query(&rules, "db.corp.test"), "the operator denies *.corp.test");
}

TEST(ipv6_forms_are_judged_by_the_ipv4_address_that_they_wrap) {
    const char *forms[] = {"::ffff:%s",
                           "::%s",
                           "::ffff:0:%s",
                           "64:ff9b::%s",
                           "2002:%s::1",
                           "2001:db8::5efe:%s",
                           "2001:db8::200:5efe:%s"};
    const char *cases[][2] = {{"7f00:1", "127.0.0.1"},
                              {"a9fe:a9fe", "169.254.169.254"},
                              {"a00:1", "10.0.0.1"},
                              {"c000:209", "192.0.2.9"},
                              {"cb00:7101", "denies 203.0.113.0/24"}};
    RULES rules = allowing_all();
    add(&rules.settings.own, "192.0.2.9");
    add(&rules.policy.deny, "203.0.113.0/24");
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        for (size_t j = 0; j < ARRAY_SIZE(cases); j++) {
            AUTO_FREE char *address = text_format(forms[i], cases[j][0]);
            assert_unreachable(&rules, address, cases[j][1]);
        }
        AUTO_FREE char *public = text_format(forms[i], "c000:201");
        assert_reachable(&rules, public);
    }
    assert_unreachable(&rules, "2001:0:c000:201::80ff:fffe", "127.0.0.1");
}

TEST(private_ranges_are_closed_until_the_operator_opens_them) {
    const char *closed[] = {"10.0.0.0",    "10.255.255.255", "172.16.0.0",      "172.31.255.255",
                            "192.168.0.1", "100.64.0.0",     "100.127.255.255", "fc00::1",
                            "fdff::1",     "64:ff9b:1::1"};
    const char *public[] = {"9.255.255.255",  "11.0.0.0",    "172.15.255.255", "172.32.0.0",
                            "100.63.255.255", "100.128.0.0", "192.0.2.1",      "198.51.100.1",
                            "203.0.113.1",    "2001:db8::1"};
    RULES rules = allowing_all();
    for (size_t i = 0; i < ARRAY_SIZE(closed); i++)
        assert_unreachable(&rules, closed[i], "has not opened");
    for (size_t i = 0; i < ARRAY_SIZE(public); i++)
        assert_reachable(&rules, public[i]);

    add(&rules.settings.opened, "10.5.0.0/16");
    assert_reachable(&rules, "10.5.0.1");
    assert_unreachable(&rules, "10.6.0.1", "has not opened");
}

TEST(opening_a_range_allows_nothing_by_itself) {
    RULES rules = {0};
    add(&rules.settings.opened, "10.5.0.0/16");
    assert_unreachable(&rules, "10.5.0.1", "no rule allows");
}

TEST(denies_beat_allows_profiles_and_the_default) {
    RULES rules = allowing_all();
    add(&rules.policy.deny, "a.test");
    assert_denied(query(&rules, "a.test"), "the policy denies a.test");
    assert_denied(by_name(&rules, "a.test", 443, TRAFFIC_WEB), "the policy denies a.test");
    assert_true(query(&rules, "b.test").allowed);

    struct host_name claimed = name_of("a.test");
    struct address address = address_of("192.0.2.1");
    assert_denied(egress_decide_address(&rules, &address, &claimed, 443), "denies a.test");
}

TEST(a_name_never_opens_an_address_nor_an_address_a_name) {
    RULES rules = {0};
    add(&rules.policy.allow, "a.test 203.0.113.0/24");
    assert_true(resolved(&rules, "192.0.2.1").allowed);
    assert_denied(by_address(&rules, "192.0.2.1", 443), "no rule allows");

    struct host_name a = name_of("a.test");
    struct host_name b = name_of("b.test");
    struct address shared = address_of("192.0.2.1");
    struct address allowed = address_of("203.0.113.1");
    assert_denied(egress_decide_address(&rules, &shared, &a, 443), "no rule allows");
    assert_denied(egress_decide_name(&rules, &b, &allowed, 443, TRAFFIC_WEB), "no rule allows");
    assert_denied(query(&rules, "b.test"), "no rule allows");
    assert_true(by_address(&rules, "203.0.113.1", 5432).allowed);
}

TEST(a_port_narrows_a_rule_and_lets_a_name_carry_other_tcp) {
    RULES rules = {0};
    add(&rules.policy.allow, "a.test git.test:22 192.0.2.1:80");
    add(&rules.policy.deny, "a.test:8080");
    assert_true(by_name(&rules, "a.test", 8443, TRAFFIC_WEB).allowed);
    assert_denied(by_name(&rules, "a.test", 22, TRAFFIC_OTHER), "needs a rule with that port");
    assert_denied(by_name(&rules, "a.test", 8080, TRAFFIC_WEB), "denies a.test:8080");
    assert_true(query(&rules, "a.test").allowed);

    assert_true(query(&rules, "git.test").allowed);
    assert_true(by_name(&rules, "git.test", 22, TRAFFIC_OTHER).allowed);
    assert_denied(by_name(&rules, "git.test", 443, TRAFFIC_WEB), "no rule allows");
    assert_denied(by_name(&rules, "git.test", 0, TRAFFIC_WEB), "port 0");

    assert_true(by_address(&rules, "192.0.2.1", 80).allowed);
    assert_denied(by_address(&rules, "192.0.2.1", 81), "no rule allows");
    assert_denied(by_address(&rules, "192.0.2.1", 0), "port 0");
}

TEST(names_turn_interception_on_unless_the_policy_says_off) {
    RULES rules = {0};
    add(&rules.policy.allow, "192.0.2.1");
    assert_false(egress_intercepts(&rules));
    add(&rules.grant.allow, "a.test");
    assert_true(egress_intercepts(&rules));
    rules.policy.interception = INTERCEPTION_OFF;
    assert_false(egress_inspects(&rules, &rules.grant.allow.items[0].name, NULL, 443));
}

TEST(exemptions_pass_through_but_a_tenants_yield_to_credential_rules) {
    RULES rules = {.policy.interception = INTERCEPTION_ON};
    struct host_name name = name_of("a.test");
    assert_true(egress_inspects(&rules, &name, NULL, 443));
    add(&rules.policy.exemptions, "a.test:443");
    assert_false(egress_inspects(&rules, &name, NULL, 443));
    assert_true(egress_inspects(&rules, &name, NULL, 8443));

    struct credential_rule *rule = calloc(1, sizeof *rule);
    *rule = (struct credential_rule){.host = name, .port = 443};
    rules.policy.credential_rules = (struct credential_rules){rule, 1};
    assert_true(egress_inspects(&rules, &name, NULL, 443));
    add(&rules.settings.exemptions, "a.test");
    assert_false(egress_inspects(&rules, &name, NULL, 443));
}

TEST(rules_reach_a_gateway_whole) {
    RULES sent = {.settings.connections_max = 7};
    add(&sent.grant.allow, "a.test 10.5.0.0/16");
    add(&sent.settings.opened, "10.5.0.0/16");
    add(&sent.settings.own, "10.5.0.2");
    add(&sent.settings.denied, "10.5.0.3");
    add(&sent.settings.unproxied, "a.test");
    assert_int_equal(egress_proxy_parse("http://u:p@proxy:3128", &sent.settings.proxy, NULL), 0);
    AUTO_FREE char *policy =
        with_double_quotes("{'egress':{'default_action':'deny','deny':[{'ip':'10.5.0.4'}]}}");
    AUTO_FREE char *text = egress_rules_to_text(policy, &sent.grant, &sent.settings);

    RULES rules = {0};
    assert_int_equal(egress_rules_from_text(text, &rules, NULL), 0);
    assert_reachable(&rules, "10.5.0.1");
    assert_unreachable(&rules, "10.5.0.2", "host's own");
    assert_unreachable(&rules, "10.5.0.3", "the operator denies");
    assert_unreachable(&rules, "10.5.0.4", "the policy denies");
    assert_int_equal(rules.settings.connections_max, 7);
    assert_string_equal(rules.settings.proxy.authorization, sent.settings.proxy.authorization);

    struct host_name a = name_of("a.test");
    struct host_name b = name_of("b.test");
    assert_false(egress_is_proxied(&rules, &a, NULL, 443));
    assert_true(egress_is_proxied(&rules, &b, NULL, 443));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_policy_nothing_is_allowed),
        cmocka_unit_test(nobody_can_open_what_the_platform_denies),
        cmocka_unit_test(ipv6_forms_are_judged_by_the_ipv4_address_that_they_wrap),
        cmocka_unit_test(private_ranges_are_closed_until_the_operator_opens_them),
        cmocka_unit_test(opening_a_range_allows_nothing_by_itself),
        cmocka_unit_test(denies_beat_allows_profiles_and_the_default),
        cmocka_unit_test(a_name_never_opens_an_address_nor_an_address_a_name),
        cmocka_unit_test(a_port_narrows_a_rule_and_lets_a_name_carry_other_tcp),
        cmocka_unit_test(names_turn_interception_on_unless_the_policy_says_off),
        cmocka_unit_test(exemptions_pass_through_but_a_tenants_yield_to_credential_rules),
        cmocka_unit_test(rules_reach_a_gateway_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
