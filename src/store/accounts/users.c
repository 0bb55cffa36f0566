#include "store/accounts/users.h"

#include "store/accounts/organisations.h"
#include "store/database.h"

#define COLUMNS \
    "id, organisation_id, email, display_name, role, password_hash, created_at, updated_at"
#define SELECT_USERS "SELECT " COLUMNS " FROM users"

static int read_user(struct rows *rows, struct user *ret_user, struct error *error) {
    struct user user = {0};
    rows_copy_text(rows, user.id.text);
    rows_copy_text(rows, user.organisation.text);
    rows_copy_text(rows, user.email);
    rows_copy_text(rows, user.display_name);
    user.role = text_index(rows_text(rows) ?: "", role_names, ROLE_COUNT);
    rows_copy_text(rows, user.password.text);
    user.created_at = rows_integer(rows);
    user.updated_at = rows_integer(rows);
    if (user.role == ROLE_COUNT)
        return database_damaged(error, user.id.text);
    *ret_user = user;
    return 1;
}

int store_put_user(struct store *store, const struct user *user, struct error *error) {
    return database_run(
        store,
        "INSERT INTO users (" COLUMNS ") VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id)"
        " DO UPDATE SET email = $3, display_name = $4, role = $5, password_hash = $6,"
        " updated_at = $8",
        VALUES(text_value(user->id.text), text_value(user->organisation.text),
               text_value(user->email), text_value(user->display_name),
               text_value(role_names[user->role]), text_value(user->password.text),
               integer_value(user->created_at), integer_value(user->updated_at)),
        error);
}

static int find(struct store *store, const char *sql, const char *key, struct user *ret_user,
                struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store, sql, VALUES(text_value(key)), &rows, error)))
        return 0;
    return read_user(&rows, ret_user, error);
}

int store_get_user(struct store *store, const struct user_id *id, struct user *ret_user,
                   struct error *error) {
    struct user user = {0};
    if (!TRY(find(store, SELECT_USERS " WHERE id = $1", id->text, &user, error)) ||
        !store_sees_organisation(&user.organisation))
        return error_set(error, ERROR_NOT_FOUND, "there is no user %s", id->text);
    *ret_user = user;
    return 0;
}

int store_find_user(struct store *store, const char *email, struct user *ret_user,
                    struct error *error) {
    return find(store, SELECT_USERS " WHERE email = $1", email, ret_user, error);
}

int store_list_users(struct store *store, const struct organisation_id *organisation,
                     user_visitor *visit, void *context, struct error *error) {
    if (!store_sees_organisation(organisation))
        return 0;

    AUTO(rows_close) struct rows rows = {0};
    int more = TRY(rows_open(store, SELECT_USERS " WHERE organisation_id = $1 ORDER BY email",
                             VALUES(text_value(organisation->text)), &rows, error));
    for (; more; more = TRY(rows_next(&rows, error))) {
        struct user user;
        TRY(read_user(&rows, &user, error));
        visit(context, &user);
    }
    return 0;
}

int store_count_users(struct store *store, const struct organisation_id *organisation,
                      struct error *error) {
    return database_count(store, "SELECT count(*) FROM users WHERE organisation_id = $1",
                          VALUES(text_value(organisation->text)), error);
}

int store_remove_user(struct store *store, const struct user_id *id, struct error *error) {
    return database_run(store, "DELETE FROM users WHERE id = $1", VALUES(text_value(id->text)),
                        error);
}
