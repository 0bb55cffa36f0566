#include "store/volumes.h"

#include "base/memory.h"
#include "store/database.h"
#include "store/tenancy/owner.h"

#define HOLDERS " FROM volume_holders WHERE volume_id = volumes.id"
#define IS_ALIVE "(retained = 1 OR EXISTS (SELECT 1" HOLDERS "))"

#define SELECT_VOLUMES                                                               \
    "SELECT id, name, size_gib, retained, created_at, (SELECT count(*)" HOLDERS ")," \
    " sandbox_id, path, writable FROM volumes LEFT JOIN volume_holders AS oldest"    \
    " ON oldest.volume_id = id AND sandbox_id = (SELECT min(sandbox_id)" HOLDERS ")" \
    " WHERE " IS_ALIVE

static void read_volume(struct rows *rows, struct volume *volume) {
    *volume = (struct volume){0};
    rows_copy_text(rows, volume->id.text);
    rows_copy_text(rows, volume->name);
    volume->size_gib = (uint32_t)rows_integer(rows);
    volume->retained = rows_integer(rows);
    volume->created_at = rows_integer(rows);
    volume->holders = (unsigned)rows_integer(rows);
    rows_copy_text(rows, volume->holder.text);
    rows_copy_text(rows, volume->path);
    volume->has_writer = rows_integer(rows);
}

int store_add_volume(struct store *store, const struct volume *volume, struct error *error) {
    return database_run(
        store,
        "INSERT INTO volumes (id, name, size_gib, retained, created_at, organisation)"
        " VALUES ($1, nullif($2, ''), $3, $4, $5, $6)",
        VALUES(text_value(volume->id.text), text_value(volume->name),
               integer_value(volume->size_gib), integer_value(volume->retained),
               integer_value(volume->created_at), owner_value()),
        error);
}

int store_get_volume(struct store *store, const char *reference, struct volume *ret_volume,
                     struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store,
                       SELECT_VOLUMES " AND id IN ($1, (SELECT id FROM volumes WHERE name = $1"
                                      " AND organisation = $3)) AND " IS_IN_SCOPE("$2"),
                       VALUES(text_value(reference), scope_value(), owner_value()), &rows, error)))
        return error_set(error, ERROR_NOT_FOUND, "there is no volume %.*s", VOLUME_NAME_MAX,
                         reference);
    read_volume(&rows, ret_volume);
    return 0;
}

int store_list_volumes(struct store *store, const struct volume_id *after, size_t limit,
                       struct volume_page *ret_page, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    int found = TRY(rows_open(
        store, QUERY_IN_SCOPE(SELECT_VOLUMES " AND", "$3", "AND id > $1 ORDER BY id LIMIT $2"),
        VALUES(text_value(after ? after->text : ""), integer_value((int64_t)limit + 1),
               scope_value()),
        &rows, error));

    *ret_page = (struct volume_page){.items = NEW_ARRAY(struct volume, limit)};
    for (; found && ret_page->count < limit; found = TRY(rows_next(&rows, error)))
        read_volume(&rows, &ret_page->items[ret_page->count++]);
    ret_page->more = found;
    return 0;
}

int store_count_volumes(struct store *store, struct error *error) {
    return database_count(store,
                          "SELECT count(*) FROM volumes WHERE organisation = $1 AND " IS_ALIVE,
                          VALUES(owner_value()), error);
}

int store_release_volume(struct store *store, const struct volume_id *id, struct error *error) {
    return database_run(store, "UPDATE volumes SET retained = 0, name = NULL WHERE id = $1",
                        VALUES(text_value(id->text)), error);
}

int store_list_dead_volumes(struct store *store, struct text_list *ids, struct error *error) {
    return database_list(store, "SELECT id FROM volumes WHERE NOT " IS_ALIVE, NO_VALUES, ids,
                         error);
}

int store_remove_volume(struct store *store, const struct volume_id *id, struct error *error) {
    return database_run(store, "DELETE FROM volumes WHERE id = $1", VALUES(text_value(id->text)),
                        error);
}

int store_add_volume_holder(struct store *store, const struct sandbox *sandbox,
                            struct error *error) {
    const struct volume_mounts *mounts = &sandbox->request.mounts;
    if (mounts->count == 0)
        return 0;

    for (size_t i = 0; i < mounts->count; i++) {
        const struct volume_mount *mount = &mounts->items[i];
        TRY(database_run(store,
                         "INSERT INTO volume_holders (volume_id, sandbox_id, path, writable)"
                         " VALUES ($1, $2, $3, $4)",
                         VALUES(text_value(mount->volume.text), text_value(sandbox->id.text),
                                text_value(mount->path), integer_value(mount->writable)),
                         error));
    }

    AUTO_FREE char *encoded = volume_mounts_encode(mounts);
    return database_run(store, "UPDATE sandboxes SET volume_mounts = $1 WHERE id = $2",
                        VALUES(text_value(encoded), text_value(sandbox->id.text)), error);
}

int store_add_volume_operation(struct store *store, const struct volume_operation *operation,
                               struct error *error) {
    return database_run(store,
                        "INSERT INTO volume_operations (id, volume_id, deletes, created_at,"
                        " organisation) VALUES ($1, $2, $3, $4, $5)",
                        VALUES(text_value(operation->id.text), text_value(operation->volume.text),
                               integer_value(operation->deletes),
                               integer_value(operation->created_at), owner_value()),
                        error);
}

int store_find_volume_operation(struct store *store, const struct operation_id *id,
                                struct volume_operation *ret_operation, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store,
                       "SELECT volume_id, deletes, created_at FROM volume_operations"
                       " WHERE id = $1 AND " IS_IN_SCOPE("$2"),
                       VALUES(text_value(id->text), scope_value()), &rows, error)))
        return 0;

    ret_operation->id = *id;
    rows_copy_text(&rows, ret_operation->volume.text);
    ret_operation->deletes = rows_integer(&rows);
    ret_operation->created_at = rows_integer(&rows);
    return 1;
}
