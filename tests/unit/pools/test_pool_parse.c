/* The bodies that set a pool or a policy. */
#include "api/admin/parse.h"
#include "api/bodies.h"

#define POOL                                                                       \
    "{'template_name': 'web', 'vcpu': 2, 'memory_mib': 256, 'refill_per_tick': 3," \
    " 'max_warming_slots': 4, 'target_ready_slots': 7}"
#define POLICY                                                                     \
    "{'template_name': 'web', 'vcpu': 2, 'memory_mib': 256, 'min_ready_slots': 1," \
    " 'max_ready_slots': 9, 'retain_releases': 3}"

/* Parses POOL or POLICY with the members of `changes` laid over it. */
static int parse(enum pool_kind kind, const char *changes, struct pool_rule *rule,
                 struct error *error) {
    AUTO(json_decref) json_t *body = NULL;
    AUTO(json_decref) json_t *overlay = NULL;
    assert_int_equal(object_of(kind == POOL_FIXED ? POOL : POLICY, &body, NULL), 0);
    assert_int_equal(object_of(changes, &overlay, NULL), 0);
    json_object_update(body, overlay);

    *rule = (struct pool_rule){0};
    return (kind == POOL_FIXED ? admin_parse_pool : admin_parse_pool_policy)(body, rule, error);
}

static void expect_refusals(enum pool_kind kind, const struct bad_body *bad, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct pool_rule rule;
        struct error error = {0};
        expect_error(&bad[i], parse(kind, bad[i].text, &rule, &error), &error);
    }
}

TEST(a_pool_is_enabled_and_follows_unless_it_says_otherwise) {
    struct pool_rule rule;
    assert_int_equal(parse(POOL_FIXED, "{'content_hash': null}", &rule, NULL), 0);
    assert_true(rule.enabled && !*rule.pin.text);
    assert_true(rule.ready_min == 7 && rule.ready_max == 7 && rule.releases == 0);
    assert_true(rule.per_second == 3 && rule.warming_max == 4);
    assert_true(rule.size.vcpu == 2 && rule.size.memory_mib == 256 && rule.size.disk_mib == 10240);

    const char *changes = "{'content_hash': 'sha256:0123456789ab', 'enabled': false,"
                          " 'disk_mib': 64, 'target_ready_slots': 0}";
    assert_int_equal(parse(POOL_FIXED, changes, &rule, NULL), 0);
    assert_string_equal(rule.pin.text, "0123456789ab");
    assert_true(!rule.enabled && rule.size.disk_mib == 64 && rule.ready_max == 0);
}

TEST(a_policy_has_defaults_for_its_pace) {
    struct pool_rule rule;
    assert_int_equal(parse(POOL_POLICY, "{}", &rule, NULL), 0);
    assert_true(rule.ready_min == 1 && rule.ready_max == 9 && rule.releases == 3);
    assert_true(rule.per_second == 5 && rule.warming_max == 10 && rule.enabled);
}

TEST(what_both_have_is_checked_alike) {
    static const struct bad_body bad[] = {
        {"{'template_name': null}", ERROR_WRONG_SHAPE, "template_name"},
        {"{'template_name': 'web:latest'}", ERROR_INVALID, "template_name"},
        {"{'vcpu': null}", ERROR_WRONG_SHAPE, "vcpu"},
        {"{'vcpu': 0}", ERROR_INVALID, "vcpu"},
        {"{'vcpu': 4294967297}", ERROR_INVALID, "vcpu"},
        {"{'memory_mib': null}", ERROR_WRONG_SHAPE, "memory_mib"},
        {"{'memory_mib': '512'}", ERROR_WRONG_SHAPE, "memory_mib"},
        {"{'disk_mib': 131073}", ERROR_INVALID, "disk_mib"},
        {"{'refill_per_tick': 0}", ERROR_INVALID, "refill_per_tick"},
        {"{'refill_per_tick': 1001}", ERROR_INVALID, "refill_per_tick"},
        {"{'max_warming_slots': 0}", ERROR_INVALID, "max_warming_slots"},
        {"{'max_warming_slots': 65}", ERROR_INVALID, "max_warming_slots"},
        {"{'enabled': 1}", ERROR_WRONG_SHAPE, "enabled"},
        {"{'ready_slots': 1}", ERROR_INVALID, "ready_slots"},
    };
    expect_refusals(POOL_FIXED, bad, ARRAY_SIZE(bad));
    expect_refusals(POOL_POLICY, bad, ARRAY_SIZE(bad));
}

TEST(a_bad_pool_is_refused_with_its_field) {
    static const struct bad_body bad[] = {
        {"{'target_ready_slots': null}", ERROR_WRONG_SHAPE, "target_ready_slots"},
        {"{'target_ready_slots': 1.5}", ERROR_WRONG_SHAPE, "target_ready_slots"},
        {"{'target_ready_slots': -1}", ERROR_INVALID, "target_ready_slots"},
        {"{'target_ready_slots': 1025}", ERROR_INVALID, "target_ready_slots"},
        {"{'refill_per_tick': null}", ERROR_WRONG_SHAPE, "refill_per_tick"},
        {"{'max_warming_slots': null}", ERROR_WRONG_SHAPE, "max_warming_slots"},
        {"{'content_hash': 5}", ERROR_WRONG_SHAPE, "content_hash"},
        {"{'content_hash': ''}", ERROR_INVALID, "content_hash"},
        {"{'content_hash': '0123456789ab'}", ERROR_INVALID, "content_hash"},
        {"{'content_hash': 'sha256:0123456789a'}", ERROR_INVALID, "content_hash"},
        {"{'retain_releases': 1}", ERROR_INVALID, "retain_releases"},
    };
    expect_refusals(POOL_FIXED, bad, ARRAY_SIZE(bad));
}

TEST(a_bad_policy_is_refused_with_its_field) {
    static const struct bad_body bad[] = {
        {"{'min_ready_slots': null}", ERROR_WRONG_SHAPE, "min_ready_slots"},
        {"{'max_ready_slots': null}", ERROR_WRONG_SHAPE, "max_ready_slots"},
        {"{'min_ready_slots': 10}", ERROR_INVALID, "max_ready_slots"},
        {"{'max_ready_slots': 1025}", ERROR_INVALID, "max_ready_slots"},
        {"{'retain_releases': null}", ERROR_WRONG_SHAPE, "retain_releases"},
        {"{'retain_releases': 0}", ERROR_INVALID, "retain_releases"},
        {"{'retain_releases': 17}", ERROR_INVALID, "retain_releases"},
        {"{'content_hash': 'sha256:0123456789ab'}", ERROR_INVALID, "content_hash"},
    };
    expect_refusals(POOL_POLICY, bad, ARRAY_SIZE(bad));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pool_is_enabled_and_follows_unless_it_says_otherwise),
        cmocka_unit_test(a_policy_has_defaults_for_its_pace),
        cmocka_unit_test(what_both_have_is_checked_alike),
        cmocka_unit_test(a_bad_pool_is_refused_with_its_field),
        cmocka_unit_test(a_bad_policy_is_refused_with_its_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
