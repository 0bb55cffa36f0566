#include "store/cluster/timers.h"

#include "store/database.h"

int store_find_next_due(struct store *store, const struct node_id *node, struct sandbox_id *ret_id,
                        int64_t *ret_due, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    *ret_due = IDLE_NEVER;
    if (TRY(rows_open(store,
                      "SELECT id, due_at FROM sandboxes WHERE node_id = $1 ORDER BY due_at LIMIT 1",
                      VALUES(text_value(node->text)), &rows, error))) {
        rows_copy_text(&rows, ret_id->text);
        *ret_due = rows_integer(&rows);
    }
    return 0;
}

int store_dismiss_node_readers(struct store *store, const struct node_id *node,
                               struct error *error) {
    return database_run(store,
                        "UPDATE sandboxes SET accessed_at = $1, commanded_at = $1, attended = 0"
                        " WHERE node_id = $2 AND attended = 1",
                        VALUES(integer_value(clock_wall()), text_value(node->text)), error);
}

int store_list_node_unused(struct store *store, const struct node_id *node, int64_t since,
                           int64_t failed_since, struct text_list *ids, struct error *error) {
    return database_list(
        store,
        "SELECT id FROM sandboxes WHERE state IN ('running', 'paused') AND node_id = $3"
        " AND accessed_at <= $1 AND id NOT IN (SELECT sandbox_id FROM operations"
        "  WHERE completed_at = 0 UNION ALL SELECT sandbox_id FROM operations"
        "  WHERE completed_at > $2 AND state = 'failed' AND cause = 'memory_pressure')"
        " ORDER BY accessed_at",
        VALUES(integer_value(since), integer_value(failed_since), text_value(node->text)), ids,
        error);
}

int store_list_node_guests(struct store *store, const struct node_id *node, struct text_list *ids,
                           struct error *error) {
    return database_list(store,
                         "SELECT id FROM sandboxes WHERE node_id = $1 AND state IN ('running',"
                         " 'pausing', 'paused', 'resuming', 'suspending', 'restoring')",
                         VALUES(text_value(node->text)), ids, error);
}
