/* Only verdicts are asked for here: nothing is looked up or dialled. */
#include "../unit.h"

#include "base/text.h"
#include "oci/access.h"
#include "oci/challenge.h"

static struct destination_list just(const char *text, struct destination *room) {
    assert_int_equal(destination_parse(text, room, NULL), 0);
    return (struct destination_list){room, 1};
}

static const struct registry_access *operators(void) {
    static char *local[] = {"http://localhost:5000", "inside.test", NULL};
    static struct destination own, denied, opened;
    static struct registry_access access = {.local = {local, 2}};
    access.egress.own = just("203.0.113.1", &own);
    access.egress.denied = just("*.denied.test", &denied);
    access.egress.opened = just("10.5.0.0/16", &opened);
    return &access;
}

/* `resolved` is what its name would be found to have, or NULL. */
static int judge(const char *url, const char *resolved) {
    AUTO(registry_target_clear) struct registry_target target = {0};
    TRY(registry_access_check_url(operators(), NULL, url, &target, NULL));
    struct address address;
    if (!resolved)
        return 0;
    assert_true(address_parse(resolved, &address));
    return registry_access_check_address(operators(), &target, &address, NULL);
}

TEST(a_public_name_may_lead_only_where_a_sandbox_could_go) {
    static const char *const closed[] = {"127.0.0.1",      "::1",         "::ffff:127.0.0.1",
                                         "0.0.0.0",        "169.254.0.1", "10.6.0.1",
                                         "64:ff9b::a06:1", "203.0.113.1"};
    for (size_t i = 0; i < ARRAY_SIZE(closed); i++)
        assert_int_equal(judge("https://a.test/v2/", closed[i]), -ERROR_FORBIDDEN);
    assert_int_equal(judge("https://a.test/v2/", "203.0.113.10"), 0);
    assert_int_equal(judge("https://a.test/v2/", "10.5.0.1"), 0);
}

TEST(an_organisations_ceiling_holds_for_its_pulls) {
    struct destination allowed;
    struct registry_access access = {.egress = operators()->egress};
    access.ceiling = (struct egress_ceiling){.exists = true, .allow = just("a.test", &allowed)};

    AUTO(registry_target_clear) struct registry_target other = {0};
    AUTO(registry_target_clear) struct registry_target target = {0};
    assert_int_equal(registry_access_check_url(&access, NULL, "https://b.test/", &other, NULL),
                     -ERROR_FORBIDDEN);
    assert_int_equal(registry_access_check_url(&access, NULL, "https://a.test/", &target, NULL), 0);

    struct address address;
    assert_true(address_parse("203.0.113.10", &address));
    assert_int_equal(registry_access_check_address(&access, &target, &address, NULL), 0);
    assert_true(address_parse("10.5.0.1", &address));
    assert_int_equal(registry_access_check_address(&access, &target, &address, NULL),
                     -ERROR_FORBIDDEN);
}

TEST(a_url_is_judged_before_any_lookup) {
    static const char *const forbidden[] = {
        "http://a.test/",         "https://x.denied.test/", "https://X.Denied.test./",
        "https://intranet/",      "https://2130706433/",    "https://[::1]/",
        "http://localhost:5001/", "http://inside.test/",
    };
    for (size_t i = 0; i < ARRAY_SIZE(forbidden); i++)
        assert_int_equal(judge(forbidden[i], NULL), -ERROR_FORBIDDEN);

    static const char *const malformed[] = {"file:///etc/passwd", "ftp://a.test/", "a.test",
                                            "https://inside.test@a.test/",
                                            "https://\xc3\xa9.test/"};
    for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
        assert_int_equal(judge(malformed[i], NULL), -ERROR_PROTOCOL);
}

TEST(a_local_registry_is_opened_at_its_own_port_and_never_to_link_local) {
    assert_int_equal(judge("http://localhost:5000/v2/", "127.0.0.1"), 0);
    assert_int_equal(judge("https://INSIDE.test:443/", "10.6.0.1"), 0);
    assert_int_equal(judge("https://inside.test/", "203.0.113.1"), 0);
    assert_int_equal(judge("https://inside.test:8443/", "10.6.0.1"), -ERROR_FORBIDDEN);
    assert_int_equal(judge("https://inside.test/", "169.254.0.1"), -ERROR_FORBIDDEN);
}

TEST(plain_http_is_used_only_where_the_operator_wrote_it) {
    static const char *const cases[][2] = {
        {"localhost:5000", "http://localhost:5000"},
        {"localhost:5001", "https://localhost:5001"},
        {"inside.test", "https://inside.test"},
        {"docker.io", "https://registry-1.docker.io"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *url = registry_access_base_url(operators(), cases[i][0]);
        assert_string_equal(url, cases[i][1]);
    }
}

TEST(a_bearer_challenge_is_found_among_others) {
    AUTO(challenge_clear) struct challenge challenge = {0};
    challenge_read(&challenge, "Negotiate abc==, Basic realm=\"not, this\"");
    assert_int_equal(challenge.kind, CHALLENGE_BASIC);
    assert_null(challenge.realm);

    challenge_read(&challenge, "bearer scope=\"a:pull,push\", Realm = \"https://a.test/\\\"t\","
                               "service=hub, Basic realm=\"nor this");
    assert_int_equal(challenge.kind, CHALLENGE_BEARER);
    assert_string_equal(challenge.realm, "https://a.test/\"t");
    assert_string_equal(challenge.service, "hub");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_public_name_may_lead_only_where_a_sandbox_could_go),
        cmocka_unit_test(an_organisations_ceiling_holds_for_its_pulls),
        cmocka_unit_test(a_url_is_judged_before_any_lookup),
        cmocka_unit_test(a_local_registry_is_opened_at_its_own_port_and_never_to_link_local),
        cmocka_unit_test(plain_http_is_used_only_where_the_operator_wrote_it),
        cmocka_unit_test(a_bearer_challenge_is_found_among_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
