#include "store/catalog.h"

#include "base/memory.h"
#include "store/template_keys.h"

#define SELECT_RELEASES \
    "SELECT name, " TEMPLATE_BARE_NAME ", digest, default_user, created_at FROM template_releases"
#define IS_TAGGED                                 \
    "EXISTS (SELECT 1 FROM template_tags AS tags" \
    " WHERE tags.name = template_releases.name AND tags.digest = template_releases.digest)"
#define RELEASES_PAGE                                                     \
    " AND ($2 = 0 OR " IS_TAGGED ") AND (created_at, " TEMPLATE_BARE_NAME \
    ", digest) < ($3, $4, $5)"                                            \
    " ORDER BY created_at DESC, 2 DESC, digest DESC LIMIT $6"

/* Of the organisation $1: its own, and the shared ones that none of those hides. */
#define KEYS_SEEN                                                                    \
    "SELECT name FROM templates WHERE organisation = $1"                             \
    " UNION SELECT name FROM templates WHERE " TEMPLATE_IS_SHARED                    \
    " AND NOT EXISTS (SELECT 1 FROM templates AS own WHERE own.name = $1 || '/' || " \
    "templates.name)"

static int find_template(struct store *store, const char *name, const struct template_key *row,
                         struct template *ret_template, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store,
                       "SELECT shared, description, network_policy, skips_base, vcpu, memory_mib,"
                       " disk_mib, created_at, updated_at, idle_policy FROM templates"
                       " WHERE name = $1",
                       VALUES(text_value(row->text)), &rows, error)))
        return 0;

    template_clear(ret_template);
    text_copy(ret_template->name, sizeof ret_template->name, name);
    ret_template->shared = rows_integer(&rows) || text_equal(name, SEED_TEMPLATE);
    ret_template->description = text_duplicate(rows_text(&rows));
    ret_template->network_policy = text_duplicate(rows_text(&rows));
    ret_template->skips_base = rows_integer(&rows);
    ret_template->base_size = rows_resources(&rows);
    ret_template->created_at = rows_integer(&rows);
    ret_template->updated_at = rows_integer(&rows);

    const char *idle = rows_text(&rows);
    ret_template->has_idle = idle != NULL;
    if (idle && !database_decode_idle(idle, &ret_template->idle))
        return database_damaged(error, name);
    if (row->is_borrowed)
        TRY(template_policy_lend(&ret_template->network_policy, error));
    return 1;
}

int store_find_template(struct store *store, const char *name, struct template *ret_template,
                        struct error *error) {
    struct template_key row;
    TRY(template_key_seen(store, name, &row, error));
    return find_template(store, name, &row, ret_template, error);
}

int store_find_own_template(struct store *store, const char *name, struct template *ret_template,
                            struct error *error) {
    struct template_key row = template_key_own(name);
    return find_template(store, name, &row, ret_template, error);
}

int store_put_template(struct store *store, const struct template *template, struct error *error) {
    struct template_key row = template_key_own(template->name);
    AUTO_FREE char *idle = template->has_idle ? database_encode_idle(&template->idle) : NULL;
    return database_run(
        store,
        "INSERT INTO templates (name, description, network_policy, idle_policy, skips_base, vcpu,"
        " memory_mib, disk_mib, created_at, updated_at, shared, organisation)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT (name) DO UPDATE"
        " SET description = $2, network_policy = $3, idle_policy = $4, skips_base = $5, vcpu = $6,"
        " memory_mib = $7, disk_mib = $8, created_at = $9, updated_at = $10, shared = $11",
        VALUES(text_value(row.text), text_value(template->description),
               text_value(template->network_policy), text_value(idle),
               integer_value(template->skips_base), RESOURCE_VALUES(template->base_size),
               integer_value(template->created_at), integer_value(template->updated_at),
               integer_value(template->shared), owner_value()),
        error);
}

int store_remove_template(struct store *store, const char *name, struct error *error) {
    struct template_key row = template_key_own(name);
    static const char *const statements[] = {
        "DELETE FROM upload_keys WHERE template = $1",
        "DELETE FROM template_tags WHERE name = $1",
        "DELETE FROM template_releases WHERE name = $1",
        "DELETE FROM templates WHERE name = $1",
    };
    for (size_t i = 0; i < ARRAY_SIZE(statements); i++)
        TRY(database_run(store, statements[i], VALUES(text_value(row.text)), error));

    struct values owned = VALUES(text_value(name), owner_value());
    TRY(database_run(store, "DELETE FROM builds WHERE template = $1 AND organisation = $2", owned,
                     error));
    return database_run(store,
                        "DELETE FROM build_reservations WHERE template = $1 AND organisation = $2",
                        owned, error);
}

int store_list_template_names(struct store *store, const char *after, size_t limit,
                              struct text_list *names, struct error *error) {
    struct template_key start = template_key_own(after);
    return database_list(
        store,
        "SELECT " TEMPLATE_BARE_NAME " FROM templates WHERE organisation = $1 AND name > $2"
        " UNION SELECT name FROM templates WHERE " TEMPLATE_IS_SHARED " AND name > $3"
        " ORDER BY 1 LIMIT $4",
        VALUES(owner_value(), text_value(start.text), text_value(after),
               integer_value((int64_t)limit)),
        names, error);
}

int store_count_templates(struct store *store, struct error *error) {
    return database_count(store, "SELECT count(*) FROM templates WHERE organisation = $1",
                          VALUES(owner_value()), error);
}

static int read_release(struct rows *rows, struct release_record *record, struct error *error) {
    struct template_key row;
    rows_copy_text(rows, row.text);
    rows_copy_text(rows, record->template);
    rows_copy_text(rows, record->release.digest.text);
    rows_copy_text(rows, record->release.user);
    record->created_at = rows_integer(rows);
    return database_list(
        rows->store, "SELECT tag FROM template_tags WHERE name = $1 AND digest = $2 ORDER BY tag",
        VALUES(text_value(row.text), text_value(record->release.digest.text)), &record->tags,
        error);
}

int store_get_release(struct store *store, const char *template, const struct digest *digest,
                      struct release_record *ret_record, struct error *error) {
    struct template_key row;
    TRY(template_key_seen(store, template, &row, error));

    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store, SELECT_RELEASES " WHERE name = $1 AND digest = $2",
                       VALUES(text_value(row.text), text_value(digest->text)), &rows, error)))
        return error_set(error, ERROR_NOT_FOUND, "template \"%s\" has no release sha256:%s",
                         template, digest->text);

    release_record_clear(ret_record);
    return read_release(&rows, ret_record, error);
}

int store_list_releases(struct store *store, const char *template, bool only_tagged,
                        const struct release_record *after, size_t limit,
                        struct release_page *ret_page, struct error *error) {
    const struct release_record start = {.created_at = INT64_MAX};
    after = after ?: &start;

    const char *sql = SELECT_RELEASES " WHERE name > $1" RELEASES_PAGE;
    struct template_key selector = {0};
    if (template) {
        sql = SELECT_RELEASES " WHERE name = $1" RELEASES_PAGE;
        TRY(template_key_seen(store, template, &selector, error));
    } else if (scope_organisation()) {
        sql = SELECT_RELEASES " WHERE name IN (" KEYS_SEEN ")" RELEASES_PAGE;
        text_copy(selector.text, sizeof selector.text, scope_organisation()->text);
    }

    AUTO(rows_close) struct rows rows = {0};
    int found = TRY(
        rows_open(store, sql,
                  VALUES(text_value(selector.text), integer_value(only_tagged),
                         integer_value(after->created_at), text_value(after->template),
                         text_value(after->release.digest.text), integer_value((int64_t)limit + 1)),
                  &rows, error));

    *ret_page = (struct release_page){.items = NEW_ARRAY(struct release_record, limit)};
    for (; found && ret_page->count < limit; found = TRY(rows_next(&rows, error)))
        TRY(read_release(&rows, &ret_page->items[ret_page->count++], error));
    ret_page->more = found;
    return 0;
}

int store_remove_release(struct store *store, const char *template, const struct digest *digest,
                         struct error *error) {
    struct template_key row = template_key_own(template);
    struct values key = VALUES(text_value(row.text), text_value(digest->text));
    TRY(database_run(store, "DELETE FROM template_tags WHERE name = $1 AND digest = $2", key,
                     error));
    return database_run(store, "DELETE FROM template_releases WHERE name = $1 AND digest = $2", key,
                        error);
}

int store_prune_releases(struct store *store, const char *template, unsigned keep,
                         struct error *error) {
    struct template_key row = template_key_own(template);
    return database_run(store,
                        "DELETE FROM template_releases WHERE name = $1 AND NOT " IS_TAGGED
                        " AND digest NOT IN (SELECT digest FROM template_releases WHERE name = $1"
                        "  AND NOT " IS_TAGGED " ORDER BY created_at DESC LIMIT $2)"
                        " AND NOT EXISTS (SELECT 1 FROM pool_rules AS rules WHERE enabled = 1"
                        "  AND template = $1 AND rules.digest = template_releases.digest)",
                        VALUES(text_value(row.text), integer_value(keep)), error);
}

int store_set_release_size(struct store *store, const char *template, const struct digest *digest,
                           int64_t bytes, struct error *error) {
    struct template_key row = template_key_own(template);
    return database_run(
        store, "UPDATE template_releases SET size_bytes = $1 WHERE name = $2 AND digest = $3",
        VALUES(integer_value(bytes), text_value(row.text), text_value(digest->text)), error);
}

int store_annotate_tag(struct store *store, const char *template, const struct tag_record *record,
                       struct error *error) {
    struct template_key row = template_key_own(template);
    return database_run(store,
                        "UPDATE template_tags SET build_id = $1, vcpu = $2, memory_mib = $3,"
                        " disk_mib = $4, tagged_at = $5 WHERE name = $6 AND tag = $7",
                        VALUES(text_value(record->build.text), RESOURCE_VALUES(record->size),
                               integer_value(record->tagged_at), text_value(row.text),
                               text_value(record->tag)),
                        error);
}

int store_list_tags(struct store *store, const char *template, const char *tag,
                    struct tag_list *ret_list, struct error *error) {
    struct template_key row;
    TRY(template_key_seen(store, template, &row, error));

    AUTO(rows_close) struct rows rows = {0};
    int found = TRY(rows_open(store,
                              "SELECT tag, digest, default_user, build_id, vcpu, memory_mib,"
                              " disk_mib, coalesce(tagged_at, created_at)"
                              " FROM template_tags NATURAL JOIN template_releases"
                              " WHERE name = $1 AND tag = coalesce($2, tag) ORDER BY tag",
                              VALUES(text_value(row.text), text_value(tag)), &rows, error));

    const size_t most = tag ? 1 : TEMPLATE_TAGS_MAX;
    ret_list->items = NEW_ARRAY(struct tag_record, most);
    for (; found && ret_list->count < most; found = TRY(rows_next(&rows, error))) {
        struct tag_record *record = &ret_list->items[ret_list->count++];
        rows_copy_text(&rows, record->tag);
        rows_copy_text(&rows, record->release.digest.text);
        rows_copy_text(&rows, record->release.user);
        rows_copy_text(&rows, record->build.text);
        if (row.is_borrowed)
            record->build = (struct build_id){0};
        record->size = rows_resources(&rows);
        record->tagged_at = rows_integer(&rows);
    }
    return 0;
}

int store_remove_tag(struct store *store, const char *template, const char *tag,
                     struct error *error) {
    struct template_key row = template_key_own(template);
    return database_run(store, "DELETE FROM template_tags WHERE name = $1 AND tag = $2",
                        VALUES(text_value(row.text), text_value(tag)), error);
}

int store_count_tags(struct store *store, const char *template, struct error *error) {
    struct template_key row = template_key_own(template);
    return database_count(store, "SELECT count(*) FROM template_tags WHERE name = $1",
                          VALUES(text_value(row.text)), error);
}

int store_set_sandbox_release(struct store *store, const struct sandbox_id *id,
                              const struct template_release *release, struct error *error) {
    return database_run(
        store, "UPDATE sandboxes SET template_digest = $1, default_user = $2 WHERE id = $3",
        VALUES(text_value(release->digest.text), text_value(release->user), text_value(id->text)),
        error);
}

int store_list_tagged_digests(struct store *store, struct text_list *digests, struct error *error) {
    return database_list(store, "SELECT DISTINCT digest FROM template_tags", NO_VALUES, digests,
                         error);
}
