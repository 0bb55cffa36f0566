#include "base/memory.h"
#include "store/database.h"
#include "store/search.h"
#include "store/tenancy/owner.h"

#define SELECT_SNAPSHOTS                                                              \
    "SELECT id, organisation, sandbox_id, state, tier, label, created_at, template, " \
    "template_digest,"                                                                \
    " default_user, vcpu, memory_mib, disk_mib, size_bytes, clean, failure_reason FROM snapshots"
#define LISTED "state != 'deleted' AND tier != 'checkpoint'"
#define PAGE LISTED " AND id < $2 ORDER BY id DESC LIMIT $3"

/* One that was found damaged counts, or its name would pass to an older one unnoticed. */
#define MADE "size_bytes > 0"
#define SEARCH(narrowing) SELECT_SNAPSHOTS " WHERE " narrowing " AND " MADE " AND " PAGE

static int read_snapshot(struct rows *rows, struct snapshot *snapshot, struct error *error) {
    *snapshot = (struct snapshot){0};
    rows_copy_text(rows, snapshot->id.text);
    rows_copy_text(rows, snapshot->organisation.text);
    rows_copy_text(rows, snapshot->sandbox.text);
    bool valid = snapshot_state_parse(rows_text(rows), &snapshot->state);
    valid &= snapshot_tier_parse(rows_text(rows), &snapshot->tier);
    rows_copy_text(rows, snapshot->label);
    snapshot->created_at = rows_integer(rows);

    rows_copy_text(rows, snapshot->template);
    rows_copy_text(rows, snapshot->release.digest.text);
    rows_copy_text(rows, snapshot->release.user);
    snapshot->resources = rows_resources(rows);
    snapshot->size_bytes = (uint64_t)rows_integer(rows);
    snapshot->clean = rows_integer(rows);
    rows_copy_text(rows, snapshot->failure_reason);
    return valid ? 0 : database_damaged(error, snapshot->id.text);
}

int store_add_snapshot(struct store *store, const struct snapshot *snapshot, struct error *error) {
    return database_run(
        store,
        "INSERT INTO snapshots (id, state, tier, label, created_at, sandbox_id, template,"
        " template_digest, default_user, vcpu, memory_mib, disk_mib, environment, organisation)"
        " SELECT $1, $2, $3, $4, $5, id, template, template_digest, default_user, vcpu,"
        " memory_mib, disk_mib, environment, organisation FROM sandboxes WHERE id = $6",
        VALUES(text_value(snapshot->id.text), text_value(snapshot_state_name(snapshot->state)),
               text_value(snapshot_tier_name(snapshot->tier)), text_value(snapshot->label),
               integer_value(snapshot->created_at), text_value(snapshot->sandbox.text)),
        error);
}

int store_update_snapshot(struct store *store, const struct snapshot *snapshot,
                          struct error *error) {
    return database_run(
        store,
        "UPDATE snapshots SET state = $1, template_digest = $2, default_user = $3, vcpu = $4,"
        " memory_mib = $5, disk_mib = $6, size_bytes = $7, clean = $8, failure_reason = $9"
        " WHERE id = $10",
        VALUES(text_value(snapshot_state_name(snapshot->state)),
               text_value(snapshot->release.digest.text), text_value(snapshot->release.user),
               RESOURCE_VALUES(snapshot->resources), integer_value((int64_t)snapshot->size_bytes),
               integer_value(snapshot->clean), text_value(snapshot->failure_reason),
               text_value(snapshot->id.text)),
        error);
}

int store_get_snapshot(struct store *store, const struct snapshot_id *id,
                       struct snapshot *ret_snapshot, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store, SELECT_SNAPSHOTS " WHERE id = $1 AND " IS_IN_SCOPE("$2"),
                       VALUES(text_value(id->text), scope_value()), &rows, error)))
        return error_set(error, ERROR_NOT_FOUND, "there is no snapshot %s", id->text);
    return read_snapshot(&rows, ret_snapshot, error);
}

int store_get_snapshot_environment(struct store *store, const struct snapshot_id *id,
                                   struct text_list *environment, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store,
                       "SELECT environment FROM snapshots WHERE id = $1 AND " IS_IN_SCOPE("$2"),
                       VALUES(text_value(id->text), scope_value()), &rows, error)) ||
        !database_decode_list(rows_text(&rows), environment))
        return database_damaged(error, id->text);
    return 0;
}

int store_find_snapshot(struct store *store, const struct sandbox_id *sandbox, const char *label,
                        struct snapshot *ret_snapshot, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(
            store,
            SELECT_SNAPSHOTS " WHERE label = $2 AND label != '' AND state != 'deleted' AND"
                             " id IN (SELECT id FROM snapshots WHERE sandbox_id = $1"
                             " UNION ALL SELECT snapshot_id FROM sandboxes WHERE id = $1)"
                             " AND " IS_IN_SCOPE("$3") " ORDER BY id || '' DESC LIMIT 1",
            VALUES(text_value(sandbox->text), text_value(label), scope_value()), &rows, error)))
        return 0;
    TRY(read_snapshot(&rows, ret_snapshot, error));
    return 1;
}

static int read_page(struct store *store, const char *sql, struct values values, size_t limit,
                     struct snapshot_page *ret_page, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    int found = TRY(rows_open(store, sql, values, &rows, error));

    *ret_page = (struct snapshot_page){.items = NEW_ARRAY(struct snapshot, limit)};
    for (; found && ret_page->count < limit; found = TRY(rows_next(&rows, error)))
        TRY(read_snapshot(&rows, &ret_page->items[ret_page->count++], error));
    ret_page->more = found;
    return 0;
}

int store_list_snapshots(struct store *store, const struct sandbox_id *sandbox,
                         const struct snapshot_id *after, size_t limit,
                         struct snapshot_page *ret_page, struct error *error) {
    const char *sql =
        sandbox ? SELECT_SNAPSHOTS " WHERE sandbox_id = $1 AND " IS_IN_SCOPE("$4") " AND " PAGE
                : QUERY_IN_SCOPE(SELECT_SNAPSHOTS " WHERE", "$4", "AND $1 = '' AND " PAGE);
    return read_page(store, sql,
                     VALUES(text_value(sandbox ? sandbox->text : ""),
                            text_value(after ? after->text : AFTER_ALL_IDS),
                            integer_value((int64_t)limit + 1), scope_value()),
                     limit, ret_page, error);
}

int store_search_snapshots(struct store *store, const struct snapshot_search *search, size_t limit,
                           struct snapshot_page *ret_page, struct error *error) {
    /* An index of the owner's must be no temptation where another leaves fewer rows. */
    static const char by_id[] = SEARCH("id = $5 AND $1 IN ('', sandbox_id) AND " IS_IN_SCOPE("$4"));
    static const char by_sandbox[] = SEARCH("sandbox_id = $1 AND " IS_IN_SCOPE("$4"));
    static const char by_age[] = SEARCH("organisation = $4 AND $1 = ''");
    static const char by_label[] =
        SEARCH("organisation = $4 AND label BETWEEN $5 AND $6 AND $1 IN ('', sandbox_id)");

    struct value sandbox = text_value(search->sandbox.text);
    struct value after = text_value(*search->after.text ? search->after.text : AFTER_ALL_IDS);
    struct value count = integer_value((int64_t)limit + 1);
    struct value owner = owner_value();

    if (*search->id.text)
        return read_page(store, by_id,
                         VALUES(sandbox, after, count, owner, text_value(search->id.text)), limit,
                         ret_page, error);
    if (search->label_from)
        return read_page(store, by_label,
                         VALUES(sandbox, after, count, owner, text_value(search->label_from),
                                text_value(search->label_to)),
                         limit, ret_page, error);
    return read_page(store, *search->sandbox.text ? by_sandbox : by_age,
                     VALUES(sandbox, after, count, owner), limit, ret_page, error);
}

int store_count_snapshots(struct store *store, struct error *error) {
    return database_count(store, "SELECT count(*) FROM snapshots WHERE " LISTED, NO_VALUES, error);
}

int store_retire_snapshots(struct store *store, const struct sandbox_id *sandbox,
                           enum snapshot_tier tier, int64_t keep, struct error *error) {
    return database_run(
        store,
        "UPDATE snapshots SET state = 'deleted' WHERE sandbox_id = $1 AND tier = $2"
        " AND state IN ('ready', 'failed') AND id NOT IN (SELECT id FROM snapshots"
        "  WHERE sandbox_id = $1 AND tier = $2 AND state = 'ready' ORDER BY id DESC LIMIT $3)",
        VALUES(text_value(sandbox->text), text_value(snapshot_tier_name(tier)),
               integer_value(keep)),
        error);
}

int store_list_dead_snapshots(struct store *store, struct text_list *ids, struct error *error) {
    return database_list(store,
                         "SELECT id FROM snapshots WHERE state = 'deleted' AND id NOT IN"
                         " (SELECT snapshot_id FROM operations WHERE completed_at = 0)"
                         " AND NOT EXISTS (SELECT 1 FROM build_plans"
                         "  WHERE lower(recipe) LIKE '%' || snapshots.id || '%')",
                         NO_VALUES, ids, error);
}

int store_remove_snapshot(struct store *store, const struct snapshot_id *id, struct error *error) {
    return database_run(store, "DELETE FROM snapshots WHERE id = $1", VALUES(text_value(id->text)),
                        error);
}
