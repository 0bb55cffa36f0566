#include "store/cluster/queue.h"

#include "store/database.h"
#include "store/operation_rows.h"

#define FROM_NEXT_OPERATION                                                               \
    " FROM operations AS candidate"                                                       \
    " WHERE state = 'queued' AND node_id = $3 AND ($1 = 1 OR kind != 'create')"           \
    " AND ($2 = 0 OR kind IN ('delete', 'kill', 'inspect') OR cause = 'memory_pressure')" \
    " AND position = (SELECT min(position) FROM operations WHERE completed_at = 0"        \
    "  AND sandbox_id = candidate.sandbox_id)"                                            \
    " ORDER BY not_before, position LIMIT 1"

static int open_next(struct store *store, const char *sql, const struct node_id *node,
                     enum operation_filter filter, struct rows *ret_rows, struct error *error) {
    if (filter == OPERATIONS_NONE)
        return 0;
    return rows_open(store, sql,
                     VALUES(integer_value(filter == OPERATIONS_ALL),
                            integer_value(filter == OPERATIONS_ENDINGS), text_value(node->text)),
                     ret_rows, error);
}

int store_find_next_operation(struct store *store, const struct node_id *node,
                              enum operation_filter filter, struct operation_id *ret_id,
                              int64_t *ret_due, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(open_next(store, "SELECT id, not_before" FROM_NEXT_OPERATION, node, filter, &rows,
                       error)))
        return 0;

    rows_copy_text(&rows, ret_id->text);
    *ret_due = rows_integer(&rows);
    return 1;
}

int store_get_next_operation(struct store *store, const struct node_id *node,
                             enum operation_filter filter, struct next_operation *ret_next,
                             struct error *error) {
    static const char sql[] =
        "SELECT not_before, (SELECT count(*) FROM (SELECT 1 FROM operations"
        " WHERE state = 'queued' AND node_id = $3 ORDER BY not_before, position LIMIT 2) AS "
        "queued), " OPERATION_COLUMNS FROM_NEXT_OPERATION;
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(open_next(store, sql, node, filter, &rows, error)))
        return 0;

    ret_next->due = rows_integer(&rows);
    ret_next->is_alone = rows_integer(&rows) == 1;
    return rows_operation(&rows, &ret_next->operation, error) ?: 1;
}

int store_find_node_displacement(struct store *store, const struct node_id *node,
                                 struct operation *ret_operation, struct error *error) {
    AUTO(text_list_clear) struct text_list ids = {0};
    TRY(database_list(store,
                      "SELECT id FROM operations WHERE completed_at = 0 AND node_id = $1"
                      " AND cause = 'memory_pressure' LIMIT 1",
                      VALUES(text_value(node->text)), &ids, error));
    if (ids.count == 0)
        return 0;

    struct operation_id id;
    TRY(operation_id_parse(ids.items[0], &id, error));
    return store_get_operation(store, &id, ret_operation, error) ?: 1;
}

int store_list_running_operations(struct store *store, const struct node_id *node,
                                  struct text_list *ids, struct error *error) {
    return database_list(store,
                         "SELECT id FROM operations WHERE completed_at = 0 AND node_id = $1"
                         " AND from_state IS NOT NULL ORDER BY position",
                         VALUES(text_value(node->text)), ids, error);
}

int store_list_sandbox_operations(struct store *store, const struct sandbox_id *id,
                                  struct text_list *ids, struct error *error) {
    return database_list(
        store,
        "SELECT id FROM operations WHERE completed_at = 0 AND sandbox_id = $1 ORDER BY position",
        VALUES(text_value(id->text)), ids, error);
}

int store_requeue_operation(struct store *store, const struct operation_id *id,
                            const struct node_id *node, struct error *error) {
    TRY(database_run(store,
                     "UPDATE operations SET state = 'queued', not_before = 0"
                     " WHERE id = $1 AND node_id = $2 AND completed_at = 0",
                     VALUES(text_value(id->text), text_value(node->text)), error));

    /* An inspection has no events. */
    if (!TRY(database_count(store,
                            "SELECT 1 FROM operations WHERE id = $1 AND state = 'queued'"
                            " AND 'running' = (SELECT state FROM operation_events"
                            "  WHERE operation_id = $1 ORDER BY sequence DESC LIMIT 1)",
                            VALUES(text_value(id->text)), error)))
        return 0;
    return store_add_event(store, id, error);
}

int store_add_routed_operation(struct store *store, const struct operation *operation,
                               struct error *error) {
    return database_add_operation(store, operation, true, error);
}

#define GENERATION_LASTS "EXISTS (SELECT 1 FROM nodes WHERE id = $2 AND generation = $3)"

int store_claim_operation(struct store *store, const struct operation_id *id,
                          const struct node_id *node, int64_t generation, struct error *error) {
    return database_count(
        store,
        "UPDATE operations SET fence = $3 WHERE " GENERATION_LASTS " AND id = ("
        " SELECT id FROM operations WHERE id = $1 AND node_id = $2 AND state = 'queued'"
        " FOR UPDATE SKIP LOCKED) RETURNING 1",
        VALUES(text_value(id->text), text_value(node->text), integer_value(generation)), error);
}

int store_holds_claim(struct store *store, const struct operation_id *id,
                      const struct node_id *node, int64_t generation, struct error *error) {
    return database_count(
        store,
        "SELECT 1 FROM operations WHERE id = $1 AND node_id = $2 AND fence = $3"
        " AND state = 'running' AND " GENERATION_LASTS,
        VALUES(text_value(id->text), text_value(node->text), integer_value(generation)), error);
}

int store_claim_unplaced(struct store *store, int64_t until, struct text_list *sandbox_ids,
                         struct error *error) {
    return database_list(
        store,
        "UPDATE operations SET not_before = $1 WHERE position = ANY (ARRAY("
        " SELECT position FROM operations WHERE state = 'queued' AND node_id = ''"
        " AND not_before <= $2 ORDER BY not_before, position LIMIT 16 FOR UPDATE SKIP LOCKED))"
        " RETURNING sandbox_id",
        VALUES(integer_value(until), integer_value(clock_wall())), sandbox_ids, error);
}

int store_notify_nodes(struct store *store, const struct text_list *sandbox_ids,
                       const struct node_id *own, struct error *error) {
    AUTO_FREE char *ids = database_encode_list(sandbox_ids);
    return database_count(
        store,
        "SELECT count(pg_notify('" QUEUE_CHANNEL_PREFIX "' || node_id, '')) FROM ("
        " SELECT DISTINCT node_id FROM operations WHERE completed_at = 0 AND node_id != $2"
        " AND sandbox_id = ANY (ARRAY(SELECT json_array_elements_text($1::json)))) AS wanted",
        VALUES(text_value(ids), text_value(own->text)), error);
}
