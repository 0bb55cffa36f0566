/* Opening a database from before sessions had kinds. */
#include "../unit.h"

#include <sqlite3.h>

#include "../core/scratch.h"
#include "store/catalog.h"
#include "store/credentials.h"
#include "store/exposures.h"
#include "store/policies.h"
#include "store/pools.h"
#include "store/search.h"
#include "store/sessions.h"

#define OLD_CREDENTIAL "INSERT INTO credentials VALUES ('id', 'local', 'old', NULL, 'sealed', 1, 1)"

static const struct sandbox_id sandbox = {"sbx_01900000-0000-7000-8000-000000000000"};

static struct store *open_old_store(void **state) {
    AUTO(buffer_clear) struct buffer script = BUFFER_WITH_LIMIT(MIB);
    assert_int_equal(file_read(AT_FDCWD, OLD_DATABASE, &script, NULL), 0);

    sqlite3 *database = NULL;
    AUTO_FREE char *path = text_format("%s/berth.db", (char *)*state);
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, "BEGIN", NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, buffer_text(&script), NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, OLD_CREDENTIAL, NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, "COMMIT", NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);

    /* The second time finds nothing left to do. */
    struct store *store = NULL;
    assert_int_equal(store_open(*state, &store, NULL), 0);
    store_free(store);
    assert_int_equal(store_open(*state, &store, NULL), 0);
    return store;
}

TEST(commands_become_sessions_that_keep_their_order_tokens_and_arguments) {
    AUTO(store_free) struct store *store = open_old_store(state);
    AUTO(session_page_clear) struct session_page first = {0};
    AUTO(session_page_clear) struct session_page second = {0};
    assert_int_equal(store_list_sessions(store, &sandbox, SESSION_PROCESS, NULL, 1, &first, NULL),
                     0);
    assert_true(first.count == 1 && first.more);

    const struct session *pending = first.items;
    AUTO(command_clear) struct command command = {0};
    assert_int_equal(pending->state, SESSION_PENDING);
    assert_int_equal(store_get_command(store, &pending->id, &command, NULL), 1);
    assert_string_equal(command.arguments.items[1], "hi");
    assert_false(command.takes_input);

    assert_int_equal(
        store_list_sessions(store, &sandbox, SESSION_PROCESS, &pending->id, 1, &second, NULL), 0);
    assert_true(second.count == 1 && !second.more);
    const struct session *started = second.items;
    assert_int_equal(started->state, SESSION_OPEN);
    assert_int_equal(started->updated_at, 2000);
    assert_int_equal(strspn(started->token_hash.text, "b"), 64);

    struct exposure exposure;
    assert_int_equal(store_get_exposure(store, &sandbox, 80, &exposure, NULL), 0);
    assert_false(exposure.public);
}

TEST(the_old_seed_outlasts_the_new_one_that_a_start_publishes) {
    AUTO(store_free) struct store *store = open_old_store(state);
    const struct template_release seed = {.digest = digest_of_text("new"), .user = "user"};
    assert_int_equal(store_publish_template(store, "seed", "latest", &seed, NULL), 0);

    AUTO(template_clear) struct template template = {0};
    assert_int_equal(store_find_template(store, "seed", &template, NULL), 1);
    assert_true(template.created_at > 0);

    AUTO(release_page_clear) struct release_page releases = {0};
    assert_int_equal(store_list_releases(store, "seed", false, NULL, 3, &releases, NULL), 0);
    assert_int_equal(releases.count, 2);
    assert_string_equal(releases.items[0].tags.items[0], "latest");
    assert_int_equal(strspn(releases.items[1].release.digest.text, "a"), 64);
    assert_int_equal(releases.items[1].tags.count, 0);
}

TEST(an_old_release_can_be_pinned_by_one_pool_of_a_size) {
    AUTO(store_free) struct store *store = open_old_store(state);
    const struct template_release seed = {.digest = digest_of_text("new"), .user = "user"};
    assert_int_equal(store_publish_template(store, "seed", "latest", &seed, NULL), 0);

    struct pool_rule rule = {.id = "first", .template = "seed", .ready_max = 3, .enabled = true};
    memset(rule.pin.text, 'b', 64);
    assert_true(store_put_pool_rule(store, &rule, NULL) < 0);
    memset(rule.pin.text, 'a', 64);
    assert_int_equal(store_put_pool_rule(store, &rule, NULL), 0);
    text_copy(rule.id, sizeof rule.id, "second");
    assert_true(store_put_pool_rule(store, &rule, NULL) < 0);

    AUTO(pool_rules_clear) struct pool_rules rules = {0};
    assert_int_equal(store_list_pool_rules(store, NULL, &rules, NULL), 0);
    assert_true(rules.count == 1 && rules.items->enabled && rules.items->ready_max == 3);
    assert_string_equal(rules.items->pin.text, rule.pin.text);
}

TEST(an_old_sandbox_has_no_lifetime_and_is_found_by_its_metadata) {
    AUTO(store_free) struct store *store = open_old_store(state);
    const char *const entries[][2] = {{"attempt", "3"}, {"done", "true"}, {"owner", "me"}};
    for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
        json_auto_t *wanted = json_pack("{s:s}", entries[i][0], entries[i][1]);
        struct sandbox_search search = {.metadata = wanted};
        AUTO(sandbox_page_clear) struct sandbox_page page = {0};
        assert_int_equal(store_search_sandboxes(store, &search, 10, &page, NULL), 0);
        assert_int_equal(page.count, 1);
        assert_false(lifetime_exists(&page.items->request.lifetime));
    }
}

static struct credential_id add_literal(struct store *store, int64_t given_at) {
    struct credential literal = {credential_id_generate(), PROVIDER_LOCAL, .created_at = given_at};
    assert_int_equal(store_add_credential(store, &literal, "sealed", NULL), 0);
    return literal.id;
}

TEST(an_old_credential_stays_when_abandoned_literals_go) {
    AUTO(store_free) struct store *store = open_old_store(state);
    struct credential_id abandoned = add_literal(store, 1);
    struct credential_id held = add_literal(store, 1);
    struct credential_id in_template = add_literal(store, 1);
    add_literal(store, 3);
    assert_int_equal(store_attach_credential(store, &sandbox, &held, NULL), 0);
    assert_int_equal(store_set_template_policy(store, "seed", in_template.text, NULL), 0);

    struct credential found;
    assert_int_equal(store_expire_literals(store, 2, NULL), 0);
    assert_int_equal(store_get_credential(store, &abandoned, &found, NULL, NULL), -ERROR_NOT_FOUND);
    assert_int_equal(store_count_literals(store, NULL), 3);
    assert_int_equal(store_count_credentials(store, NULL), 1);
    assert_int_equal(store_find_credential(store, "old", &found, NULL), 1);
    assert_int_equal(found.version, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_old_sandbox_has_no_lifetime_and_is_found_by_its_metadata),
        SCRATCH_TEST(commands_become_sessions_that_keep_their_order_tokens_and_arguments),
        SCRATCH_TEST(the_old_seed_outlasts_the_new_one_that_a_start_publishes),
        SCRATCH_TEST(an_old_release_can_be_pinned_by_one_pool_of_a_size),
        SCRATCH_TEST(an_old_credential_stays_when_abandoned_literals_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
