/* What an update that is still to be carried out will change. */
#include "store/database.h"

int store_add_change(struct store *store, const struct operation_id *id,
                     const struct sandbox_change *change, struct error *error) {
    AUTO_FREE char *idle = change->sets_idle ? database_encode_idle(&change->idle) : NULL;
    return database_run(
        store,
        "INSERT INTO changes VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
        VALUES(text_value(id->text), text_value(change->metadata),
               RESOURCE_VALUES(change->resources), text_value(idle),
               integer_value(change->schedule.interval), integer_value(change->schedule.retain),
               integer_value(change->sets_network), text_value(change->network_policy),
               text_value(change->annotations), integer_value(change->duration),
               integer_value(change->drops_memory)),
        error);
}

int store_get_change(struct store *store, const struct operation_id *id,
                     struct sandbox_change *ret_change, struct error *error) {
    sandbox_change_clear(ret_change);
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store,
                       "SELECT metadata, vcpu, memory_mib, disk_mib, snapshot_interval,"
                       " snapshots_retained, sets_network, network_policy, annotations, lifetime,"
                       " drops_memory, idle_policy FROM changes WHERE operation_id = $1",
                       VALUES(text_value(id->text)), &rows, error)))
        return 0;

    ret_change->metadata = text_duplicate(rows_text(&rows));
    ret_change->resources = rows_resources(&rows);
    ret_change->schedule.interval = rows_integer(&rows);
    ret_change->schedule.retain = rows_integer(&rows);
    ret_change->sets_network = rows_integer(&rows);
    ret_change->network_policy = text_duplicate(rows_text(&rows));
    ret_change->annotations = text_duplicate(rows_text(&rows));
    ret_change->duration = rows_integer(&rows);
    ret_change->drops_memory = rows_integer(&rows);
    const char *idle = rows_text(&rows);
    ret_change->sets_idle = idle != NULL;
    return !idle || database_decode_idle(idle, &ret_change->idle)
               ? 0
               : database_damaged(error, id->text);
}
