#include "store/accounts/logins.h"

#include "store/database.h"

/* One statement, since every request makes it. */
#define FIND_CALLER                                                                               \
    "SELECT kind, organisations.id, requests_per_second, burst, user_id, role, surfaces, key_id," \
    " last_used_at, ends_at FROM ("                                                               \
    "  SELECT 'key' AS kind, organisation_id, user_id, surfaces, id AS key_id, last_used_at,"     \
    "   revoked_at AS ends_at FROM organisation_keys WHERE hash = $1"                             \
    "  UNION ALL SELECT 'login', organisation_id, user_id, 0, '', 0, expires_at"                  \
    "   FROM logins JOIN users ON users.id = user_id WHERE hash = $1"                             \
    "  UNION ALL SELECT 'admin', '" MANAGING_ORGANISATION_TEXT "', '', 0, '', 0, 0"               \
    "   FROM api_keys WHERE hash = $1) AS tokens"                                                 \
    " JOIN organisations ON organisations.id = tokens.organisation_id AND state = 'active'"       \
    " LEFT JOIN users ON users.id = user_id"

int store_find_caller(struct store *store, const struct digest *hash, struct caller *ret_caller,
                      struct error *error) {
    static const char *const kinds[] = {[CALLER_NOBODY] = "",
                                        [CALLER_ADMIN_TOKEN] = "admin",
                                        [CALLER_API_KEY] = "key",
                                        [CALLER_LOGIN] = "login"};
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store, FIND_CALLER, VALUES(text_value(hash->text)), &rows, error)))
        return 0;

    struct caller caller = {.token_hash = *hash};
    caller.kind = text_index(rows_text(&rows) ?: "", kinds, ARRAY_SIZE(kinds));
    rows_copy_text(&rows, caller.organisation.text);
    caller.rate_limit.per_second = rows_integer(&rows);
    caller.rate_limit.burst = rows_integer(&rows);
    rows_copy_text(&rows, caller.user.text);
    bool user_is_admin = text_equal(rows_text(&rows) ?: "", role_names[ROLE_ADMIN]);
    unsigned surfaces = (unsigned)rows_integer(&rows);
    rows_copy_text(&rows, caller.key.text);
    caller.last_used_at = rows_integer(&rows);
    caller.ends_at = rows_integer(&rows);

    caller.role = user_is_admin || caller.kind == CALLER_ADMIN_TOKEN ? ROLE_ADMIN : ROLE_MEMBER;
    caller.surfaces = caller.kind == CALLER_API_KEY ? surfaces : ALL_SURFACES;
    *ret_caller = caller;
    return 1;
}

int store_add_login(struct store *store, const struct user_id *user, const struct digest *hash,
                    int64_t expires_at, struct error *error) {
    TRY(database_run(store, "DELETE FROM logins WHERE expires_at <= $1",
                     VALUES(integer_value(clock_wall())), error));
    TRY(database_run(
        store,
        "DELETE FROM logins WHERE user_id = $1 AND hash NOT IN (SELECT hash FROM logins"
        " WHERE user_id = $1 ORDER BY expires_at DESC LIMIT $2)",
        VALUES(text_value(user->text), integer_value(LOGINS_MAX - 1)), error));
    return database_run(
        store, "INSERT INTO logins (hash, user_id, expires_at) VALUES ($1, $2, $3)",
        VALUES(text_value(hash->text), text_value(user->text), integer_value(expires_at)), error);
}

int store_remove_login(struct store *store, const struct digest *hash, struct error *error) {
    return database_run(store, "DELETE FROM logins WHERE hash = $1", VALUES(text_value(hash->text)),
                        error);
}

int store_remove_other_logins(struct store *store, const struct user_id *user,
                              const struct digest *kept, struct error *error) {
    return database_run(store, "DELETE FROM logins WHERE user_id = $1 AND hash <> $2",
                        VALUES(text_value(user->text), text_value(kept->text)), error);
}

int store_get_login_attempts(struct store *store, const struct digest *subject,
                             int64_t *ret_forgotten_at, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    int found = TRY(rows_open(store, "SELECT forgotten_at FROM login_attempts WHERE subject = $1",
                              VALUES(text_value(subject->text)), &rows, error));
    *ret_forgotten_at = found ? rows_integer(&rows) : 0;
    return 0;
}

int store_set_login_attempts(struct store *store, const struct digest *subject,
                             int64_t forgotten_at, struct error *error) {
    TRY(database_run(store,
                     "INSERT INTO login_attempts (subject, forgotten_at) VALUES ($1, $2)"
                     " ON CONFLICT (subject) DO UPDATE SET forgotten_at = $2",
                     VALUES(text_value(subject->text), integer_value(forgotten_at)), error));
    return database_run(store, "DELETE FROM login_attempts WHERE forgotten_at <= $1",
                        VALUES(integer_value(clock_wall())), error);
}
