/* E2B's lists, judged by what the resulting policy allows. No packet is sent. */
#include "api/e2b/network.h"
#include "policy/helpers.h"

#define RULES AUTO(egress_rules_clear) struct egress_rules

static const struct e2b open_server = {0};
static const struct e2b closed_server = {.network_closed = true};

static int translate(const struct e2b *e2b, const char *text, char **ret_policy,
                     struct error *error) {
    json_auto_t *body = json_of(text);
    json_auto_t *options = json_object();
    return e2b_network_parse_create(e2b, body, options, ret_policy, error);
}

static void add(struct destination_list *list, const char *text) {
    struct destination destination;
    MUST(destination_parse(text, &destination, &error));
    destination_list_add(list, &destination);
}

/* On a server whose operator has opened 10.5.0.0/16, and has a default profile for 10.5.0.9. */
static struct egress_rules rules_for(const struct e2b *e2b, const char *text) {
    AUTO_FREE char *policy = NULL;
    struct egress_rules rules = {0};
    MUST(translate(e2b, text, &policy, &error));
    assert_non_null(policy);
    MUST(network_policy_from_text(policy, &rules.policy, &error));
    add(&rules.settings.opened, "10.5.0.0/16");
    add(&rules.grant.allow, "10.5.0.9");
    return rules;
}

static bool dials(const struct egress_rules *rules, const char *text) {
    struct address address = address_of(text);
    return egress_decide_address(rules, &address, NULL, 443).allowed;
}

static bool follows(const struct egress_rules *rules, const char *host, const char *text,
                    uint16_t port) {
    struct host_name name = name_of(host);
    struct address address = address_of(text);
    return egress_decide_name(rules, &name, &address, port, TRAFFIC_WEB).allowed;
}

static void assert_refused(const struct e2b *e2b, const char *text, const char *why) {
    AUTO_FREE char *policy = NULL;
    struct error error = {0};
    assert_true(translate(e2b, text, &policy, &error) < 0);
    assert_mentions(error.message, why);
}

TEST(the_default_is_the_public_internet_and_the_profiles) {
    RULES rules = rules_for(&open_server, "{}");
    assert_true(dials(&rules, "203.0.113.1"));
    assert_true(follows(&rules, "a.test", "2001:db8::1", 8443));
    assert_true(dials(&rules, "10.5.0.9"));
    assert_false(dials(&rules, "10.5.0.1"));
    assert_false(follows(&rules, "a.test", "10.5.0.1", 443));
    assert_false(follows(&rules, "a.test", "64:ff9b::10.5.0.1", 443));
    assert_false(egress_intercepts(&rules));
}

TEST(an_allow_beats_no_deny_of_the_platform) {
    RULES rules =
        rules_for(&open_server, "{'network':{'allowOut':['10.0.0.0/8','169.254.0.0/16']}}");
    assert_true(dials(&rules, "10.5.0.1"));
    assert_false(dials(&rules, "10.6.0.1"));
    assert_false(dials(&rules, "169.254.0.1"));
}

TEST(an_allow_is_cut_out_of_a_deny_exactly) {
    RULES rules = rules_for(&open_server,
                            "{'network':{'denyOut':['203.0.113.0/24','198.51.100.7'],"
                            "'allowOut':['203.0.113.77','203.0.113.128/30','198.51.100.0/24']}}");
    for (unsigned i = 0; i < 256; i++) {
        AUTO_FREE char *address = text_format("203.0.113.%u", i);
        bool allowed = i == 77 || (i >= 128 && i < 132);
        assert_int_equal(dials(&rules, address), allowed);
        assert_int_equal(follows(&rules, "a.test", address, 443), allowed);
    }
    assert_true(dials(&rules, "198.51.100.7"));
    assert_true(dials(&rules, "192.0.2.1"));
    assert_false(follows(&rules, "a.test", "2001:db8::1", 443));
}

TEST(under_a_deny_of_everything_a_name_opens_two_ports_and_no_address) {
    const char *const bodies[] = {
        "{'network':{'allowOut':['*.a.test','192.0.2.1'],'denyOut':['192.0.2.0/24','0.0.0.0/0']}}",
        "{'network':{'allowOut':['*.a.test','192.0.2.1']},'allow_internet_access':false}",
    };
    for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
        RULES rules = rules_for(&open_server, bodies[i]);
        assert_true(follows(&rules, "x.a.test", "192.0.2.2", 80));
        assert_true(follows(&rules, "x.a.test", "192.0.2.2", 443));
        assert_true(dials(&rules, "192.0.2.1"));
        assert_false(follows(&rules, "x.a.test", "192.0.2.2", 8443));
        assert_false(follows(&rules, "a.test", "192.0.2.1", 443));
        assert_false(dials(&rules, "192.0.2.2"));
    }
}

TEST(denies_that_fall_into_too_many_ranges_are_refused) {
    AUTO(buffer_clear) struct buffer body = BUFFER_WITH_LIMIT(MIB);
    buffer_append_text(&body, "{'network':{'denyOut':['0.0.0.0/1'],'allowOut':['1.0.0.1'");
    for (unsigned i = 2; i < 100; i++)
        buffer_append_format(&body, ",'%u.0.0.1'", i);
    buffer_append_text(&body, "]}}");
    assert_refused(&open_server, buffer_text(&body), "denyOut makes over 1023 ranges");
}

TEST(a_closed_server_grants_nothing) {
    AUTO_FREE char *policy = NULL;
    MUST(translate(&closed_server, "{'allow_internet_access':true}", &policy, &error));
    assert_null(policy);

    RULES rules = rules_for(&closed_server, "{'allow_internet_access':false}");
    assert_false(dials(&rules, "203.0.113.1"));
    assert_false(dials(&rules, "10.5.0.9"));

    assert_refused(&closed_server, "{'network':{'allowOut':['192.0.2.1']}}", "allowOut is refused");
    assert_refused(&closed_server, "{'network':{'denyOut':['192.0.2.1']}}", "denyOut without");
    assert_refused(&closed_server, "{'network':{'rules':{'a.test':[]}}}", "rules is refused");
}

TEST(bad_input_is_named) {
    static const char *const cases[][2] = {
        {"{'network':[]}", "network must be an object"},
        {"{'network':{'allowIn':[]}}", "network.allowIn is not a known field"},
        {"{'network':{'allowOut':'a.test'}}", "network.allowOut must be an array"},
        {"{'network':{'allowOut':['a.test:22']}}", "network.allowOut[0] must be like"},
        {"{'network':{'denyOut':['192.0.2.0/33']}}", "network.denyOut[0] must be like"},
        {"{'network':{'dnsServers':['::1']}}", "must be an IPv4 address"},
        {"{'network':{'allowPublicTraffic':'no'}}", "must be true or false"},
        {"{'network':{'maskRequestHost':'a b'}}", "maskRequestHost must be a host"},
        {"{'network':{'maskRequestHost':'${ID}.test'}}", "maskRequestHost must be a host"},
        {"{'network':{'rules':{'a.test':{}}}}", "must be an array"},
        {"{'network':{'rules':{'a.test':[{'drop':1}]}}}", "drop is not a known field"},
        {"{'allow_internet_access':0}", "allow_internet_access must be"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_refused(&open_server, cases[i][0], cases[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_is_the_public_internet_and_the_profiles),
        cmocka_unit_test(an_allow_beats_no_deny_of_the_platform),
        cmocka_unit_test(an_allow_is_cut_out_of_a_deny_exactly),
        cmocka_unit_test(under_a_deny_of_everything_a_name_opens_two_ports_and_no_address),
        cmocka_unit_test(denies_that_fall_into_too_many_ranges_are_refused),
        cmocka_unit_test(a_closed_server_grants_nothing),
        cmocka_unit_test(bad_input_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
