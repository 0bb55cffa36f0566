#include "store/builds.h"
#include "store/template_keys.h"

int store_add_reservation(struct store *store, const struct build_job *job, unsigned keep,
                          struct error *error) {
    AUTO_FREE char *tags = database_encode_list(&job->tags);
    TRY(database_run(
        store, "INSERT INTO build_reservations VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        VALUES(text_value(job->id.text), text_value(job->template), text_value(tags),
               RESOURCE_VALUES(job->size), integer_value(job->created_at), owner_value()),
        error));
    return database_run(
        store,
        "DELETE FROM build_reservations WHERE organisation = $2 AND id <= (SELECT id"
        " FROM build_reservations WHERE organisation = $2"
        " ORDER BY id DESC LIMIT 1 OFFSET $1)",
        VALUES(integer_value(keep), owner_value()), error);
}

int store_has_builds_named(struct store *store, const char *template, struct error *error) {
    return database_count(
        store,
        "SELECT EXISTS (SELECT 1 FROM builds WHERE organisation = $1 AND template = $2) OR EXISTS"
        " (SELECT 1 FROM build_reservations WHERE organisation = $1 AND template = $2)",
        VALUES(owner_value(), text_value(template)), error);
}

int store_find_reservation(struct store *store, const struct build_id *id,
                           struct build_job *ret_job, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store,
                       "SELECT template, vcpu, memory_mib, disk_mib, created_at, tags"
                       " FROM build_reservations WHERE id = $1 AND organisation = $2",
                       VALUES(text_value(id->text), owner_value()), &rows, error)))
        return 0;

    build_job_clear(ret_job);
    *ret_job = (struct build_job){.id = *id, .organisation = *template_owner()};
    rows_copy_text(&rows, ret_job->template);
    ret_job->size = rows_resources(&rows);
    ret_job->created_at = rows_integer(&rows);
    if (!database_decode_list(rows_text(&rows), &ret_job->tags))
        return database_damaged(error, id->text);
    return 1;
}

int store_take_reservation(struct store *store, const struct build_id *id, struct error *error) {
    struct values key = VALUES(text_value(id->text), owner_value());
    if (!TRY(database_count(
            store, "SELECT count(*) FROM build_reservations WHERE id = $1 AND organisation = $2",
            key, error)))
        return error_set(error, ERROR_CONFLICT, "build %s has been started already", id->text);
    return database_run(store, "DELETE FROM build_reservations WHERE id = $1 AND organisation = $2",
                        key, error);
}

int store_put_upload_key(struct store *store, const char *template, const char *key,
                         const struct digest *blob, unsigned keep, struct error *error) {
    struct template_key row = template_key_own(template);
    TRY(database_run(
        store,
        "INSERT INTO upload_keys VALUES"
        " ($1, $2, $3, (SELECT coalesce(max(sequence), 0) + 1 FROM upload_keys), $4)"
        " ON CONFLICT (template, cache_key)"
        " DO UPDATE SET digest = $3, sequence = excluded.sequence",
        VALUES(text_value(row.text), text_value(key), text_value(blob->text), owner_value()),
        error));
    return database_run(
        store,
        "DELETE FROM upload_keys WHERE organisation = $2 AND sequence <= (SELECT sequence"
        " FROM upload_keys WHERE organisation = $2"
        " ORDER BY sequence DESC LIMIT 1 OFFSET $1)",
        VALUES(integer_value(keep), owner_value()), error);
}

int store_find_upload_key(struct store *store, const char *template, const char *key,
                          struct digest *ret_blob, struct error *error) {
    struct template_key row = template_key_own(template);
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store,
                       "SELECT digest FROM upload_keys WHERE template = $1 AND cache_key = $2",
                       VALUES(text_value(row.text), text_value(key)), &rows, error)))
        return 0;
    rows_copy_text(&rows, ret_blob->text);
    return 1;
}
