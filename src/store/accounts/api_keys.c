#include "store/accounts/api_keys.h"

#include "store/accounts/organisations.h"
#include "store/database.h"

#define COLUMNS                                                                                 \
    "id, organisation_id, name, user_id, surfaces, created_by, created_by_email, last_used_at," \
    " revoked_at, created_at"

int store_add_organisation_key(struct store *store, const struct api_key *key,
                               const struct digest *hash, struct error *error) {
    return database_run(store,
                        "INSERT INTO organisation_keys (" COLUMNS ", hash)"
                        " VALUES ($1, $2, $3, $4, $5, $6, $7, 0, 0, $8, $9)",
                        VALUES(text_value(key->id.text), text_value(key->organisation.text),
                               text_value(key->name), text_value(key->user.text),
                               integer_value(key->surfaces), text_value(key->created_by.text),
                               text_value(key->created_by_email), integer_value(key->created_at),
                               text_value(hash->text)),
                        error);
}

static struct api_key read_key(struct rows *rows) {
    struct api_key key = {0};
    rows_copy_text(rows, key.id.text);
    rows_copy_text(rows, key.organisation.text);
    rows_copy_text(rows, key.name);
    rows_copy_text(rows, key.user.text);
    key.surfaces = (unsigned)rows_integer(rows);
    rows_copy_text(rows, key.created_by.text);
    rows_copy_text(rows, key.created_by_email);
    key.last_used_at = rows_integer(rows);
    key.revoked_at = rows_integer(rows);
    key.created_at = rows_integer(rows);
    return key;
}

int store_list_organisation_keys(struct store *store, const struct organisation_id *organisation,
                                 api_key_visitor *visit, void *context, struct error *error) {
    if (!store_sees_organisation(organisation))
        return 0;

    AUTO(rows_close) struct rows rows = {0};
    int more = TRY(rows_open(
        store, "SELECT " COLUMNS " FROM organisation_keys WHERE organisation_id = $1 ORDER BY id",
        VALUES(text_value(organisation->text)), &rows, error));
    for (; more; more = TRY(rows_next(&rows, error))) {
        struct api_key key = read_key(&rows);
        visit(context, &key);
    }
    return 0;
}

int store_count_organisation_keys(struct store *store, const struct organisation_id *organisation,
                                  struct error *error) {
    return database_count(
        store,
        "SELECT count(*) FROM organisation_keys WHERE organisation_id = $1 AND revoked_at = 0",
        VALUES(text_value(organisation->text)), error);
}

static int forget_oldest(struct store *store, const struct organisation_id *organisation,
                         struct error *error) {
    return database_run(
        store,
        "DELETE FROM organisation_keys WHERE organisation_id = $1 AND revoked_at > 0"
        " AND id NOT IN (SELECT id FROM organisation_keys WHERE organisation_id = $1"
        "  ORDER BY revoked_at DESC, id DESC LIMIT $2)",
        VALUES(text_value(organisation->text), integer_value(REVOKED_KEYS_MAX)), error);
}

int store_revoke_organisation_key(struct store *store, const struct organisation_id *organisation,
                                  const struct key_id *id, struct error *error) {
    if (!store_sees_organisation(organisation) ||
        !TRY(database_count(
            store, "SELECT count(*) FROM organisation_keys WHERE id = $1 AND organisation_id = $2",
            VALUES(text_value(id->text), text_value(organisation->text)), error)))
        return error_set(error, ERROR_NOT_FOUND, "there is no API key %s", id->text);

    TRY(database_run(
        store, "UPDATE organisation_keys SET revoked_at = $2 WHERE id = $1 AND revoked_at = 0",
        VALUES(text_value(id->text), integer_value(clock_wall())), error));
    return forget_oldest(store, organisation, error);
}

int store_revoke_keys_of_user(struct store *store, const struct user *user, struct error *error) {
    TRY(database_run(store,
                     "UPDATE organisation_keys SET revoked_at = $3"
                     " WHERE organisation_id = $1 AND user_id = $2 AND revoked_at = 0",
                     VALUES(text_value(user->organisation.text), text_value(user->id.text),
                            integer_value(clock_wall())),
                     error));
    return forget_oldest(store, &user->organisation, error);
}

int store_set_key_used(struct store *store, const struct key_id *id, int64_t now,
                       struct error *error) {
    return database_run(
        store, "UPDATE organisation_keys SET last_used_at = $2 WHERE id = $1 AND last_used_at < $2",
        VALUES(text_value(id->text), integer_value(now)), error);
}
