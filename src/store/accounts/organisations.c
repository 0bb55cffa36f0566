#include "store/accounts/organisations.h"

#include "store/database.h"
#include "store/scope.h"

#define COLUMNS                                                                                 \
    "id, slug, name, parent_id, theme_primary, theme_secondary, logo_url, requests_per_second," \
    " burst, state, created_at, updated_at"
#define SELECT_ORGANISATIONS "SELECT " COLUMNS " FROM organisations"

bool store_sees_organisation(const struct organisation_id *id) {
    const struct organisation_id *own = scope_organisation();
    return !own || text_equal(own->text, id->text);
}

static struct organisation read_organisation(struct rows *rows) {
    struct organisation organisation = {0};
    rows_copy_text(rows, organisation.id.text);
    rows_copy_text(rows, organisation.slug);
    rows_copy_text(rows, organisation.name);
    rows_copy_text(rows, organisation.parent.text);
    rows_copy_text(rows, organisation.theme_primary);
    rows_copy_text(rows, organisation.theme_secondary);
    rows_copy_text(rows, organisation.logo_url);
    organisation.rate_limit.per_second = rows_integer(rows);
    organisation.rate_limit.burst = rows_integer(rows);
    organisation.deleting = text_equal(rows_text(rows) ?: "", "deleting");
    organisation.created_at = rows_integer(rows);
    organisation.updated_at = rows_integer(rows);
    return organisation;
}

int store_put_organisation(struct store *store, const struct organisation *organisation,
                           struct error *error) {
    return database_run(
        store,
        "INSERT INTO organisations (" COLUMNS ")"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 'active', $10, $11) ON CONFLICT (id)"
        " DO UPDATE SET slug = $2, name = $3, parent_id = $4, theme_primary = $5,"
        " theme_secondary = $6, logo_url = $7, requests_per_second = $8, burst = $9,"
        " updated_at = $11",
        VALUES(text_value(organisation->id.text), text_value(organisation->slug),
               text_value(organisation->name), text_value(organisation->parent.text),
               text_value(organisation->theme_primary), text_value(organisation->theme_secondary),
               text_value(organisation->logo_url),
               integer_value(organisation->rate_limit.per_second),
               integer_value(organisation->rate_limit.burst),
               integer_value(organisation->created_at), integer_value(organisation->updated_at)),
        error);
}

int store_get_organisation(struct store *store, const struct organisation_id *id,
                           struct organisation *ret_organisation, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!store_sees_organisation(id) || !TRY(rows_open(store, SELECT_ORGANISATIONS " WHERE id = $1",
                                                       VALUES(text_value(id->text)), &rows, error)))
        return error_set(error, ERROR_NOT_FOUND, "there is no organisation %s", id->text);
    *ret_organisation = read_organisation(&rows);
    return 0;
}

static int open_list(struct store *store, const char *slug, struct rows *ret_rows,
                     struct error *error) {
    const struct organisation_id *own = scope_organisation();
    if (slug)
        return rows_open(store, SELECT_ORGANISATIONS " WHERE slug = $1", VALUES(text_value(slug)),
                         ret_rows, error);
    if (own)
        return rows_open(store, SELECT_ORGANISATIONS " WHERE id = $1",
                         VALUES(text_value(own->text)), ret_rows, error);
    return rows_open(store, SELECT_ORGANISATIONS " ORDER BY slug", NO_VALUES, ret_rows, error);
}

int store_list_organisations(struct store *store, const char *slug, organisation_visitor *visit,
                             void *context, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    int count = 0;
    for (int more = TRY(open_list(store, slug, &rows, error)); more;
         more = TRY(rows_next(&rows, error))) {
        struct organisation organisation = read_organisation(&rows);
        if (!store_sees_organisation(&organisation.id))
            continue;
        count++;
        if (visit)
            visit(context, &organisation);
    }
    return count;
}

int store_count_organisations(struct store *store, struct error *error) {
    return database_count(store, "SELECT count(*) FROM organisations", NO_VALUES, error);
}

int store_date_first_accounts(struct store *store, int64_t now, struct error *error) {
    TRY(database_run(store,
                     "UPDATE organisations SET created_at = $1, updated_at = $1"
                     " WHERE created_at = 0",
                     VALUES(integer_value(now)), error));
    return database_run(store,
                        "UPDATE users SET created_at = $1, updated_at = $1 WHERE created_at = 0",
                        VALUES(integer_value(now)), error);
}

int store_begin_deleting_organisation(struct store *store, const struct organisation_id *id,
                                      struct error *error) {
    struct values own = VALUES(text_value(id->text));
    TRY(database_run(store, "DELETE FROM organisation_keys WHERE organisation_id = $1", own,
                     error));
    TRY(database_run(store, "DELETE FROM users WHERE organisation_id = $1", own, error));
    TRY(database_run(store, "UPDATE organisations SET parent_id = '' WHERE parent_id = $1", own,
                     error));
    return database_run(store,
                        "UPDATE organisations SET state = 'deleting', updated_at = $2"
                        " WHERE id = $1 AND state = 'active'",
                        VALUES(text_value(id->text), integer_value(clock_wall())), error);
}

int store_list_deleting_organisations(struct store *store, struct text_list *ids,
                                      struct error *error) {
    return database_list(store, "SELECT id FROM organisations WHERE state = 'deleting' ORDER BY id",
                         NO_VALUES, ids, error);
}

int store_remove_organisation(struct store *store, const struct organisation_id *id,
                              struct error *error) {
    return database_run(store, "DELETE FROM organisations WHERE id = $1 AND state = 'deleting'",
                        VALUES(text_value(id->text)), error);
}
