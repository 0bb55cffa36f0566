#include "store/cluster/volumes.h"

#include "store/database.h"

int store_get_volume_place(struct store *store, const struct volume_id *id,
                           struct volume_place *ret_place, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    *ret_place = (struct volume_place){0};
    if (!TRY(rows_open(store,
                       "SELECT volumes.organisation, volumes.stored_item, changed_on, sandboxes.id,"
                       " sandboxes.node_id FROM volumes"
                       " LEFT JOIN volume_holders ON volume_id = volumes.id AND writable = 1"
                       " LEFT JOIN sandboxes ON sandboxes.id = sandbox_id WHERE volumes.id = $1",
                       VALUES(text_value(id->text)), &rows, error)))
        return 0;

    rows_copy_text(&rows, ret_place->organisation.text);
    rows_copy_text(&rows, ret_place->item);
    rows_copy_text(&rows, ret_place->changed_on.text);
    rows_copy_text(&rows, ret_place->writer.text);
    rows_copy_text(&rows, ret_place->writer_node.text);
    return 1;
}

int store_list_changed_volumes(struct store *store, const struct node_id *node,
                               struct text_list *ids, struct error *error) {
    return database_list(store, "SELECT id FROM volumes WHERE changed_on = $1",
                         VALUES(text_value(node->text)), ids, error);
}

int store_begin_volume_change(struct store *store, const struct volume_id *id,
                              const struct node_id *node, const char *item, bool unheld,
                              struct error *error) {
    return database_count(store,
                          "UPDATE volumes SET changed_on = $2 WHERE id = $1 AND changed_on IS NULL"
                          " AND coalesce(stored_item, '') = $3"
                          " AND ($4 = 0 OR NOT EXISTS (SELECT 1 FROM volume_holders WHERE "
                          "volume_id = $1)) RETURNING 1",
                          VALUES(text_value(id->text), text_value(node->text), text_value(item),
                                 integer_value(unheld)),
                          error);
}

int store_end_volume_change(struct store *store, const struct volume_id *id,
                            const struct node_id *node, const char *item, struct error *error) {
    return database_count(store,
                          "UPDATE volumes SET changed_on = NULL, stored_item = $3"
                          " WHERE id = $1 AND changed_on = $2 RETURNING 1",
                          VALUES(text_value(id->text), text_value(node->text), text_value(item)),
                          error);
}

int store_revert_sandbox_volumes(struct store *store, const struct sandbox_id *id,
                                 const struct node_id *node, struct error *error) {
    return database_run(store,
                        "UPDATE volumes SET changed_on = NULL WHERE changed_on = $2 AND id IN ("
                        " SELECT volume_id FROM volume_holders WHERE sandbox_id = $1)",
                        VALUES(text_value(id->text), text_value(node->text)), error);
}

int store_revert_idle_volumes(struct store *store, const struct node_id *node,
                              struct text_list *ids, struct error *error) {
    return database_list(
        store,
        "UPDATE volumes SET changed_on = NULL WHERE changed_on = $1 AND NOT EXISTS ("
        " SELECT 1 FROM volume_holders JOIN sandboxes ON sandboxes.id = sandbox_id"
        " WHERE volume_id = volumes.id AND writable = 1 AND $1 IN (node_id, stranded_on)) "
        "RETURNING id",
        VALUES(text_value(node->text)), ids, error);
}

int store_limit_to_volume_writes(struct store *store, int64_t *moment, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (TRY(rows_open(store,
                      "SELECT started_at FROM operations WHERE completed_at = 0"
                      " AND from_state IS NOT NULL AND started_at < $1 AND EXISTS ("
                      "  SELECT 1 FROM volume_holders WHERE writable = 1"
                      "  AND volume_holders.sandbox_id = operations.sandbox_id)"
                      " ORDER BY started_at LIMIT 1",
                      VALUES(integer_value(*moment)), &rows, error)))
        *moment = rows_integer(&rows);
    return 0;
}
