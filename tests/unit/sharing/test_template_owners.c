/* What each organisation sees of templates and builds in the store. */
#include "unit.h"

#include "base/text.h"
#include "database/both.h"
#include "store/builds.h"
#include "store/catalog.h"
#include "store/policies.h"
#include "store/pools.h"
#include "store/template_owners.h"
#include "store/tenancy/limits.h"

static const struct organisation_id operators = {MANAGING_ORGANISATION_TEXT};
static const struct organisation_id acme = {"00000000-0000-7000-8000-00000000000a"};
static const struct organisation_id brio = {"00000000-0000-7000-8000-00000000000b"};

#define AS(organisation) AUTO(scope_end) struct scope scope = scope_enter(organisation)

/* The release's user says which one it is. */
static void publish(struct store *store, const struct organisation_id *owner, const char *name,
                    const char *user) {
    AS(owner);
    struct template_release release = {.digest = digest_of_text(user)};
    text_copy(release.user, sizeof release.user, user);
    assert_int_equal(store_publish_template(store, name, "latest", &release, NULL), 0);
    assert_int_equal(
        store_set_release_size(store, name, &release.digest, 5 * (int64_t)INT32_MAX, NULL), 0);
}

static void share(struct store *store, const char *name, bool shared) {
    AUTO(template_clear) struct template template = {0};
    assert_int_equal(store_find_template(store, name, &template, NULL), 1);
    template.shared = shared;
    assert_int_equal(store_put_template(store, &template, NULL), 0);
}

/* With no user if there is no such release. */
static struct template_release resolve(struct store *store, const struct organisation_id *owner,
                                       const char *text) {
    AS(owner);
    struct template_reference reference;
    struct template_release release = {0};
    assert_int_equal(template_reference_parse(text, &reference, NULL), 0);
    int result = store_resolve_template(store, &reference, &release, NULL);
    assert_true(result == 0 || result == -ERROR_PRECONDITION);
    return release;
}

static void assert_resolves(struct store *store, const struct organisation_id *owner,
                            const char *text, const char *user) {
    struct template_release release = resolve(store, owner, text);
    assert_string_equal(release.user, user);
}

static struct build_id add_build(struct store *store, const struct organisation_id *owner,
                                 int64_t completed_at) {
    AS(owner);
    struct build_job job = {.id = build_id_generate(), .template = "app"};
    struct build_plan plan = {.recipe = "{}", .profiles = ""};
    assert_int_equal(store_add_build(store, &job, &plan, NULL), 0);
    job.completed_at = completed_at;
    assert_int_equal(store_update_build(store, &job, NULL), 0);
    return job.id;
}

static bool has_build(struct store *store, const struct organisation_id *owner,
                      struct build_id id) {
    AS(owner);
    AUTO(build_job_clear) struct build_job job = {0};
    return store_get_build(store, &id, &job, NULL) == 0;
}

static void a_name_means_ones_own_template_or_else_a_shared_one(void **state) {
    AUTO(store_free) struct store *store = open_test_store(state);
    publish(store, &operators, "seed", "seed");
    publish(store, &operators, "app", "theirs");
    publish(store, &acme, "app", "acme");
    assert_resolves(store, &brio, "seed", "seed");
    assert_resolves(store, &brio, "app", "");

    share(store, "app", true);
    assert_resolves(store, &brio, "app", "theirs");
    assert_resolves(store, &acme, "app", "acme");
    assert_resolves(store, NULL, "app", "theirs");
    share(store, "app", false);
    assert_resolves(store, &brio, "app", "");
}

static void neither_a_digest_nor_a_key_names_anothers_release(void **state) {
    AUTO(store_free) struct store *store = open_test_store(state);
    publish(store, &acme, "app", "acme");
    publish(store, &brio, "app", "brio");

    AUTO_FREE char *pinned = text_format("app@sha256:%s", digest_of_text("acme").text);
    assert_resolves(store, &acme, pinned, "acme");
    assert_resolves(store, &brio, pinned, "");
    assert_resolves(store, &operators, pinned, "");

    AUTO_FREE char *key = text_format("%s/app", acme.text);
    AUTO(template_clear) struct template template = {0};
    assert_int_equal(store_find_template(store, key, &template, NULL), 0);
}

static void lists_merge_own_and_shared_templates_page_by_page(void **state) {
    AUTO(store_free) struct store *store = open_test_store(state);
    publish(store, &operators, "b", "hidden by acme's");
    publish(store, &operators, "c", "shared");
    publish(store, &operators, "private", "private");
    publish(store, &brio, "a", "brio");
    publish(store, &acme, "b", "own");
    publish(store, &acme, "d", "own too");
    share(store, "b", true);
    share(store, "c", true);

    AUTO(release_page_clear) struct release_page all = {0};
    assert_int_equal(store_list_releases(store, NULL, false, NULL, 10, &all, NULL), 0);
    assert_int_equal(all.count, 6);

    AS(&acme);
    AUTO(text_list_clear) struct text_list names = {0};
    assert_int_equal(store_list_template_names(store, "", 2, &names, NULL), 0);
    assert_int_equal(store_list_template_names(store, "c", 2, &names, NULL), 0);
    assert_int_equal(names.count, 3);
    for (size_t i = 0; i < names.count; i++)
        assert_string_equal(names.items[i], ((const char *[]){"b", "c", "d"})[i]);
    assert_int_equal(store_count_templates(store, NULL), 2);

    AUTO(text_list_clear) struct text_list users = {0};
    struct release_record after;
    for (bool more = true; more;) {
        AUTO(release_page_clear) struct release_page page = {0};
        assert_int_equal(store_list_releases(store, NULL, false, users.count > 0 ? &after : NULL, 1,
                                             &page, NULL),
                         0);
        assert_true(text_list_has(&names, page.items[0].template));
        assert_int_equal(page.items[0].tags.count, 1);
        text_list_add(&users, page.items[0].release.user);
        after = page.items[0];
        more = page.more;
    }
    assert_int_equal(users.count, 3);
    assert_true(text_list_has(&users, "shared") && text_list_has(&users, "own") &&
                text_list_has(&users, "own too"));
}

static void a_tenants_writes_never_reach_a_shared_template(void **state) {
    AUTO(store_free) struct store *store = open_test_store(state);
    publish(store, &operators, "app", "theirs");
    share(store, "app", true);
    struct build_id build = add_build(store, &operators, 1);
    struct tag_record tag = {.tag = "latest", .build = build};
    struct pool_rule rule = {.id = "pool", .template = "app", .enabled = true};
    assert_int_equal(store_annotate_tag(store, "app", &tag, NULL), 0);
    assert_int_equal(store_put_pool_rule(store, &rule, NULL), 0);

    AS(&acme);
    struct digest digest = digest_of_text("theirs");
    assert_int_equal(store_remove_tag(store, "app", "latest", NULL), 0);
    assert_int_equal(store_remove_release(store, "app", &digest, NULL), 0);
    assert_int_equal(store_remove_template(store, "app", NULL), 0);
    assert_resolves(store, &operators, "app", "theirs");
    assert_true(has_build(store, &operators, build) && !has_build(store, &acme, build));

    AUTO(tag_list_clear) struct tag_list tags = {0};
    AUTO(pool_rules_clear) struct pool_rules rules = {0};
    assert_int_equal(store_list_tags(store, "app", NULL, &tags, NULL), 0);
    assert_int_equal(tags.count, 1);
    assert_string_equal(tags.items[0].build.text, "");
    assert_int_equal(store_list_pool_rules(store, "app", &rules, NULL), 0);
    assert_int_equal(rules.count, 0);
}

static void tenants_get_the_seeds_policy_without_its_credentials(void **state) {
    AUTO(store_free) struct store *store = open_test_store(state);
    const char *policy =
        "{\"egress\": {\"default_action\": \"allow\"}, \"network_credential_rules\": "
        "[{\"rule_id\": \"a\","
        " \"destination\": {\"exact_host\": \"example.com\", \"port\": 443},"
        " \"supported_http_methods\": [\"GET\"], \"credential_header_bindings\": ["
        " {\"header_name\": \"x-key\", \"format\": \"basic\", \"username\": \"me\","
        " \"credential_reference_id\": \"00000000-0000-7000-8000-00000000000c\"}]}]}";
    assert_int_equal(store_set_template_policy(store, "seed", policy, NULL), 0);

    AUTO_FREE char *whole = NULL;
    assert_int_equal(store_get_template_policy(store, "seed", &whole, NULL), 0);
    assert_string_equal(whole, policy);

    AS(&acme);
    AUTO_FREE char *lent = NULL;
    AUTO(template_clear) struct template template = {0};
    assert_int_equal(store_get_template_policy(store, "seed", &lent, NULL), 0);
    assert_non_null(strstr(lent, "\"default_action\":\"allow\""));
    assert_null(strstr(lent, "credential"));
    assert_int_equal(store_find_template(store, "seed", &template, NULL), 1);
    assert_string_equal(template.network_policy, lent);
}

static struct build_id leave_inputs(struct store *store, const struct organisation_id *owner,
                                    const char *key) {
    AS(owner);
    struct build_job job = {.id = build_id_generate(), .template = "app"};
    struct digest blob = digest_of_text(owner->text);
    assert_int_equal(store_add_reservation(store, &job, 1, NULL), 0);
    assert_int_equal(store_put_upload_key(store, "app", key, &blob, 1, NULL), 0);
    return job.id;
}

static void assert_inputs(struct store *store, const struct organisation_id *owner,
                          struct build_id id, const char *key, bool are_there) {
    AS(owner);
    AUTO(build_job_clear) struct build_job job = {0};
    struct digest blob;
    assert_int_equal(store_find_reservation(store, &id, &job, NULL), are_there);
    assert_int_equal(store_find_upload_key(store, "app", key, &blob, NULL), are_there);
}

static void one_organisation_cannot_push_out_anothers_records(void **state) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct build_id acmes = leave_inputs(store, &acme, "acme's");
    struct build_id older = leave_inputs(store, &brio, "older");
    struct build_id newer = leave_inputs(store, &brio, "newer");
    assert_inputs(store, &acme, acmes, "acme's", true);
    assert_inputs(store, &brio, acmes, "acme's", false);
    assert_inputs(store, &brio, older, "older", false);
    assert_inputs(store, &brio, newer, "newer", true);

    acmes = add_build(store, &acme, 10);
    older = add_build(store, &brio, 20);
    newer = add_build(store, &brio, 30);
    assert_int_equal(store_expire_builds(store, 0, 1, NULL), 0);
    assert_true(has_build(store, NULL, acmes) && has_build(store, NULL, newer));
    assert_false(has_build(store, NULL, older));
}

static int64_t count_bytes(struct store *store, const struct organisation_id *owner) {
    struct organisation_usage usage;
    assert_int_equal(store_measure_usage(store, owner, QUOTA_STORED_BYTES, &usage, NULL), 0);
    return usage.stored[STORED_TEMPLATES];
}

static void erasing_takes_all_of_one_organisation_and_nothing_else(void **state) {
    AUTO(store_free) struct store *store = open_test_store(state);
    publish(store, &acme, "app", "one");
    publish(store, &acme, "other", "two");
    publish(store, &brio, "app", "one");
    struct build_id build = add_build(store, &acme, 1);
    struct build_id reserved = leave_inputs(store, &acme, "key");
    assert_int_equal(count_bytes(store, &acme), 10 * (int64_t)INT32_MAX);

    assert_int_equal(store_erase_templates(store, &acme, NULL), 0);
    assert_int_equal(count_bytes(store, &acme), 0);
    assert_false(has_build(store, NULL, build));
    assert_inputs(store, &acme, reserved, "key", false);
    assert_resolves(store, &acme, "app", "");
    assert_resolves(store, &brio, "app", "one");
}
int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_name_means_ones_own_template_or_else_a_shared_one),
        SCRATCH_TEST(neither_a_digest_nor_a_key_names_anothers_release),
        SCRATCH_TEST(lists_merge_own_and_shared_templates_page_by_page),
        SCRATCH_TEST(a_tenants_writes_never_reach_a_shared_template),
        SCRATCH_TEST(tenants_get_the_seeds_policy_without_its_credentials),
        SCRATCH_TEST(one_organisation_cannot_push_out_anothers_records),
        SCRATCH_TEST(erasing_takes_all_of_one_organisation_and_nothing_else),
    };
    return RUN_ON_BOTH(tests);
}
