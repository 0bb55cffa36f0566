#include "base/clock.h"
#include "store/template_keys.h"

int store_publish_template(struct store *store, const char *name, const char *tag,
                           const struct template_release *release, struct error *error) {
    struct template_key row = template_key_own(name);
    TRY(database_run(
        store,
        "INSERT INTO templates (name, created_at, updated_at, organisation) VALUES ($1, $2, $2, $3)"
        " ON CONFLICT (name) DO UPDATE SET created_at = $2, updated_at = $2"
        " WHERE templates.created_at IS NULL",
        VALUES(text_value(row.text), integer_value(clock_wall()), owner_value()), error));
    TRY(database_run(
        store,
        "INSERT INTO template_releases (name, digest, default_user, created_at, organisation)"
        " VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
        VALUES(text_value(row.text), text_value(release->digest.text), text_value(release->user),
               integer_value(clock_wall()), owner_value()),
        error));
    return database_run(
        store,
        "INSERT INTO template_tags (name, tag, digest) VALUES ($1, $2, $3)"
        " ON CONFLICT (name, tag) DO UPDATE SET digest = $3",
        VALUES(text_value(row.text), text_value(tag), text_value(release->digest.text)), error);
}

static int explain_miss(struct store *store, const struct template_key *row,
                        const struct template_reference *reference, struct error *error) {
    if (!TRY(database_count(store, "SELECT count(*) FROM template_releases WHERE name = $1",
                            VALUES(text_value(row->text)), error)))
        return error_set_detail(error, ERROR_PRECONDITION, "reason", "template_has_no_release",
                                "template \"%s\" has no release; build one with \"berth template "
                                "build\", or use the built-in \"seed\"",
                                reference->name);
    return error_set_detail(
        error, ERROR_PRECONDITION, "reason", "template_release_not_found",
        "template \"%s\" has no release %s \"%s%s\"; with no tag, \"latest\" is used",
        reference->name, *reference->tag ? "tagged" : "that alone has the digest", reference->tag,
        reference->digest.text);
}

int store_resolve_template(struct store *store, const struct template_reference *reference,
                           struct template_release *ret_release, struct error *error) {
    struct template_key row;
    TRY(template_key_seen(store, reference->name, &row, error));

    AUTO(rows_close) struct rows rows = {0};
    const char *sql = *reference->tag ? "SELECT digest, default_user FROM template_releases"
                                        " NATURAL JOIN template_tags WHERE name = $1 AND tag = $2"
                                      : "SELECT digest, default_user FROM template_releases"
                                        " WHERE name = $1 AND substr(digest, 1, length($2)) = $2";
    const char *selector = *reference->tag ? reference->tag : reference->digest.text;
    if (!TRY(rows_open(store, sql, VALUES(text_value(row.text), text_value(selector)), &rows,
                       error)))
        return explain_miss(store, &row, reference, error);

    struct template_release release = {0};
    rows_copy_text(&rows, release.digest.text);
    rows_copy_text(&rows, release.user);
    if (TRY(rows_next(&rows, error)))
        return explain_miss(store, &row, reference, error);
    *ret_release = release;
    return 0;
}

int store_list_release_digests(struct store *store, struct text_list *digests,
                               struct error *error) {
    return database_list(store,
                         "SELECT digest FROM template_releases"
                         " UNION SELECT template_digest FROM sandboxes WHERE template_digest <> ''"
                         " UNION SELECT template_digest FROM snapshots WHERE template_digest <> ''",
                         NO_VALUES, digests, error);
}
