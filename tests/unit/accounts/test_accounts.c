/* Accounts on both databases: what takes too long, or too many, to see through the API. */
#include "database/both.h"

#include "control/accounts/accounts.h"
#include "control/internal.h"
#include "store/accounts/logins.h"
#include "store/database.h"
#include "store/scope.h"

#define EMAIL "ada@example.com"
#define PASSWORD "correct horse"
#define OK(call) assert_true((call) >= 0)

struct rig {
    struct control control;
    struct organisation organisation;
    struct user user;
};

static const struct caller anyone = {.surfaces = ALL_SURFACES};

static void rig_open(struct rig *rig, void **state) {
    const struct user_change ada = {EMAIL, "Ada", true, ROLE_ADMIN, PASSWORD};
    rig->control.store = open_test_store(state);
    rig->control.housekeeping = CHORE("", NULL);
    rig->organisation = (struct organisation){.slug = "acme", .name = "Acme", .rate_limit = {5, 9}};
    OK(control_create_organisation(&rig->control, &rig->organisation, NULL));
    OK(control_create_user(&rig->control, &rig->organisation.id, &ada, &rig->user, NULL));
}

static void rig_close(struct rig *rig) {
    store_free(rig->control.store);
}
DEFINE_AUTO_VALUE(struct rig, rig_close)

static int count(struct rig *rig, const char *sql) {
    return database_count(rig->control.store, sql, NO_VALUES, NULL);
}

static void run(struct rig *rig, const char *sql, int64_t value) {
    AUTO(transaction_end) struct transaction transaction = {0};
    OK(transaction_begin(rig->control.store, STORE_LAZY, &transaction, NULL));
    OK(database_run(rig->control.store, sql, VALUES(integer_value(value)), NULL));
    OK(transaction_commit(&transaction, NULL));
}

static struct caller identify(struct rig *rig, const struct token *token) {
    struct caller caller = {0};
    int result = control_identify(&rig->control, token->text, &caller, NULL);
    assert_true(result == 0 || result == -ERROR_UNAUTHORIZED);
    return caller;
}

static struct token add_key(struct rig *rig) {
    struct api_key key = {.organisation = rig->organisation.id, .name = "k", .user = rig->user.id};
    struct token secret;
    OK(control_create_api_key(&rig->control, &anyone, &key, &secret, NULL));
    return secret;
}

static int log_in(struct rig *rig, const char *email, const char *password,
                  struct token *ret_token) {
    struct login login = {0};
    int result = control_log_in(&rig->control, &anyone, email, password, &login, NULL);
    *ret_token = login.token;
    return result;
}

TEST(each_kind_of_token_names_its_caller) {
    AUTO(rig_close) struct rig rig = {0};
    rig_open(&rig, state);
    struct token admin = token_generate(TOKEN_MANAGEMENT);
    struct token key = add_key(&rig);
    struct token login;
    OK(control_set_admin_token(&rig.control, &admin, NULL));
    OK(log_in(&rig, EMAIL, PASSWORD, &login));

    struct caller caller = identify(&rig, &admin);
    assert_true(caller.kind == CALLER_ADMIN_TOKEN && caller_is_operator(&caller));
    assert_int_equal(identify(&rig, &key).kind, CALLER_API_KEY);
    caller = identify(&rig, &login);
    assert_true(caller.kind == CALLER_LOGIN && caller.role == ROLE_ADMIN);
    assert_false(caller_is_operator(&caller));
    assert_string_equal(caller.user.text, rig.user.id.text);
    assert_int_equal(caller.rate_limit.burst, 9);

    OK(control_delete_user(&rig.control, &rig.user.id, NULL));
    assert_int_equal(identify(&rig, &key).kind, CALLER_NOBODY);
    assert_int_equal(count(&rig, "SELECT count(*) FROM logins"), 0);
}

TEST(a_keys_use_is_written_once_a_minute) {
    AUTO(rig_close) struct rig rig = {0};
    rig_open(&rig, state);
    struct token key = add_key(&rig);

    for (int64_t age = 10 * SECOND; age < 2 * MINUTE; age += MINUTE) {
        int64_t then = clock_wall() - age;
        run(&rig, "UPDATE organisation_keys SET last_used_at = $1", then);
        struct caller caller = identify(&rig, &key);
        control_note_use(&rig.control, &caller);
        assert_int_equal(identify(&rig, &key).last_used_at > then, age > MINUTE);
    }
}

TEST(a_login_removes_the_expired_and_its_users_oldest) {
    AUTO(rig_close) struct rig rig = {0};
    rig_open(&rig, state);
    struct token tokens[LOGINS_MAX + 1];
    struct transaction transaction = {0};
    OK(transaction_begin(rig.control.store, STORE_LAZY, &transaction, NULL));
    for (int i = 0; i < LOGINS_MAX; i++) {
        tokens[i] = token_generate(TOKEN_MANAGEMENT);
        struct digest hash = digest_of_text(tokens[i].text);
        OK(store_add_login(rig.control.store, &rig.user.id, &hash, clock_wall() + DAY + i, NULL));
    }
    OK(transaction_commit(&transaction, NULL));

    OK(log_in(&rig, EMAIL, PASSWORD, &tokens[LOGINS_MAX]));
    for (int i = 0; i <= LOGINS_MAX; i++)
        assert_int_equal(identify(&rig, &tokens[i]).kind, i == 0 ? CALLER_NOBODY : CALLER_LOGIN);

    run(&rig, "UPDATE logins SET expires_at = expires_at - $1", LOGIN_LIFETIME);
    assert_int_equal(identify(&rig, &tokens[LOGINS_MAX]).kind, CALLER_NOBODY);
    OK(log_in(&rig, EMAIL, PASSWORD, &tokens[0]));
    assert_int_equal(count(&rig, "SELECT count(*) FROM logins"), 1);
}

TEST(failed_logins_are_forgotten_one_by_one_whether_the_user_exists_or_not) {
    static const char age[] = "UPDATE login_attempts SET forgotten_at = forgotten_at - $1";
    static const char *const emails[] = {EMAIL, "nobody@example.com"};
    AUTO(rig_close) struct rig rig = {0};
    rig_open(&rig, state);
    struct token token;

    for (size_t i = 0; i < ARRAY_SIZE(emails); i++) {
        assert_int_equal(log_in(&rig, emails[i], "wrong", &token), -ERROR_UNAUTHORIZED);
        run(&rig, "UPDATE login_attempts SET forgotten_at = $1",
            clock_wall() + LOGIN_ATTEMPTS_MAX * LOGIN_ATTEMPT_INTERVAL);
        assert_int_equal(log_in(&rig, emails[i], PASSWORD, &token), -ERROR_BUSY);

        run(&rig, age, LOGIN_ATTEMPT_INTERVAL);
        assert_int_equal(log_in(&rig, emails[i], "wrong", &token), -ERROR_UNAUTHORIZED);
        assert_int_equal(log_in(&rig, emails[i], PASSWORD, &token), -ERROR_BUSY);
    }

    run(&rig, age, LOGIN_ATTEMPTS_MAX * LOGIN_ATTEMPT_INTERVAL);
    OK(log_in(&rig, EMAIL, PASSWORD, &token));
    assert_int_equal(count(&rig, "SELECT count(*) FROM login_attempts"), 0);
}

TEST(keys_have_a_limit_and_so_have_the_revoked) {
    AUTO(rig_close) struct rig rig = {0};
    rig_open(&rig, state);
    struct api_key key = {.organisation = rig.organisation.id, .user = rig.user.id};
    struct token secret;
    struct transaction transaction = {0};
    OK(transaction_begin(rig.control.store, STORE_LAZY, &transaction, NULL));
    for (int i = 0; i < API_KEYS_MAX; i++) {
        key.id = key_id_generate();
        struct digest hash = digest_of_text(key.id.text);
        OK(store_add_organisation_key(rig.control.store, &key, &hash, NULL));
    }
    OK(transaction_commit(&transaction, NULL));

    struct api_key more = {.organisation = rig.organisation.id};
    assert_int_equal(control_create_api_key(&rig.control, &anyone, &more, &secret, NULL),
                     -ERROR_QUOTA);
    OK(control_revoke_api_key(&rig.control, &key.organisation, &key.id, NULL));
    OK(control_create_api_key(&rig.control, &anyone, &more, &secret, NULL));

    OK(control_delete_user(&rig.control, &rig.user.id, NULL));
    assert_int_equal(identify(&rig, &secret).role, ROLE_MEMBER);
    OK(control_revoke_api_key(&rig.control, &key.organisation, &more.id, NULL));
    assert_int_equal(count(&rig, "SELECT count(*) FROM organisation_keys"), REVOKED_KEYS_MAX);
}

TEST(a_scope_hides_other_organisations_accounts) {
    AUTO(rig_close) struct rig rig = {0};
    rig_open(&rig, state);
    struct token secret = add_key(&rig);
    struct caller key = identify(&rig, &secret);

    AUTO(scope_end) struct scope scope = scope_enter(&MANAGING_ORGANISATION);
    struct control *control = &rig.control;
    assert_int_equal(control_list_organisations(control, NULL, NULL, NULL, NULL), 1);
    assert_int_equal(control_list_organisations(control, "acme", NULL, NULL, NULL), 0);
    assert_int_equal(control_delete_user(control, &rig.user.id, NULL), -ERROR_NOT_FOUND);
    assert_int_equal(control_revoke_api_key(control, &key.organisation, &key.key, NULL),
                     -ERROR_NOT_FOUND);
    assert_int_equal(
        control_delete_organisation(control, &key.organisation, &rig.organisation, NULL),
        -ERROR_NOT_FOUND);
}

static void remove_organisation(struct store *store, const struct organisation_id *id) {
    AUTO(transaction_end) struct transaction transaction = {0};
    OK(transaction_begin(store, STORE_LAZY, &transaction, NULL));
    OK(store_remove_organisation(store, id, NULL));
    OK(transaction_commit(&transaction, NULL));
}

TEST(an_organisation_is_removed_only_after_it_is_marked) {
    AUTO(rig_close) struct rig rig = {0};
    rig_open(&rig, state);
    struct store *store = rig.control.store;
    struct organisation_id id = rig.organisation.id;
    struct token token = add_key(&rig);
    OK(log_in(&rig, EMAIL, PASSWORD, &token));
    remove_organisation(store, &id);
    assert_int_equal(organisation_get_live(&rig.control, &id, &rig.organisation, NULL), 0);

    AUTO(text_list_clear) struct text_list ids = {0};
    OK(control_delete_organisation(&rig.control, &id, &rig.organisation, NULL));
    OK(store_list_deleting_organisations(store, &ids, NULL));
    assert_true(ids.count == 1 && text_equal(ids.items[0], id.text));
    assert_true(rig.control.housekeeping.poked);
    assert_int_equal(organisation_get_live(&rig.control, &id, &rig.organisation, NULL),
                     -ERROR_CONFLICT);
    assert_int_equal(count(&rig, "SELECT count(*) FROM logins"), 0);

    struct api_key late = {.organisation = id};
    assert_int_equal(control_create_api_key(&rig.control, &anyone, &late, &token, NULL),
                     -ERROR_CONFLICT);
    remove_organisation(store, &id);
    assert_int_equal(store_count_organisations(store, NULL), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_kind_of_token_names_its_caller),
        SCRATCH_TEST(a_keys_use_is_written_once_a_minute),
        SCRATCH_TEST(a_login_removes_the_expired_and_its_users_oldest),
        SCRATCH_TEST(failed_logins_are_forgotten_one_by_one_whether_the_user_exists_or_not),
        SCRATCH_TEST(keys_have_a_limit_and_so_have_the_revoked),
        SCRATCH_TEST(a_scope_hides_other_organisations_accounts),
        SCRATCH_TEST(an_organisation_is_removed_only_after_it_is_marked),
    };
    return RUN_ON_BOTH(tests);
}
