#include "base/memory.h"
#include "store/database.h"

#define SELECT_SANDBOXES                                                                   \
    "SELECT id, template, snapshot_id, name, metadata, vcpu, memory_mib, disk_mib,"        \
    " idle_policy, created_at, state, parent_id, generation, displaced, template_digest,"  \
    " default_user, runtime, accelerator, failure_reason, failure_message, updated_at,"    \
    " accessed_at, commanded_at, guest_busy_at, sampled_at, sampled_cpu, sampled_network," \
    " snapshot_interval, snapshots_retained, snapshot_due_at, egress_profiles,"            \
    " environment FROM sandboxes"

static void read_timers(struct rows *rows, struct sandbox *sandbox) {
    sandbox->activity.accessed_at = rows_integer(rows);
    sandbox->activity.commanded_at = rows_integer(rows);
    sandbox->activity.guest_busy_at = rows_integer(rows);
    sandbox->sample.taken_at = rows_integer(rows);
    sandbox->sample.cpu_microseconds = rows_integer(rows);
    sandbox->sample.network_bytes = rows_integer(rows);
    sandbox->schedule.interval = rows_integer(rows);
    sandbox->schedule.retain = rows_integer(rows);
    sandbox->snapshot_due_at = rows_integer(rows);
}

/* Reads all but the environment, which is the last column. */
static int read_sandbox(struct rows *rows, struct sandbox *sandbox, struct error *error) {
    struct sandbox_request *request = &sandbox->request;
    rows_copy_text(rows, sandbox->id.text);
    request->template = text_duplicate(rows_text(rows));
    rows_copy_text(rows, request->snapshot.text);
    request->name = text_duplicate(rows_text(rows));
    request->metadata = text_duplicate(rows_text(rows));
    request->resources = rows_resources(rows);
    bool valid = database_decode_idle(rows_text(rows), &request->idle);
    sandbox->created_at = rows_integer(rows);
    valid &= sandbox_state_parse(rows_text(rows), &sandbox->state);

    rows_copy_text(rows, sandbox->parent.text);
    sandbox->generation = rows_integer(rows);
    sandbox->displaced = rows_integer(rows);
    rows_copy_text(rows, sandbox->release.digest.text);
    rows_copy_text(rows, sandbox->release.user);
    rows_copy_text(rows, sandbox->runtime);
    rows_copy_text(rows, sandbox->accelerator);
    rows_copy_text(rows, sandbox->failure_reason);
    rows_copy_text(rows, sandbox->failure_message);
    sandbox->updated_at = rows_integer(rows);
    read_timers(rows, sandbox);
    sandbox->egress_profiles = text_duplicate(rows_text(rows));
    return valid ? 0 : database_damaged(error, sandbox->id.text);
}

int store_add_sandbox(struct store *store, const struct sandbox *sandbox, struct error *error) {
    const struct sandbox_request *request = &sandbox->request;
    AUTO_FREE char *environment = database_encode_list(&request->environment);
    AUTO_FREE char *idle = database_encode_idle(&request->idle);
    return database_run(
        store,
        "INSERT INTO sandboxes (id, template, snapshot_id, name, metadata, environment, vcpu,"
        " memory_mib, disk_mib, idle_policy, parent_id, state, created_at, updated_at,"
        " accessed_at, commanded_at)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $13, $13, $13)",
        VALUES(text_value(sandbox->id.text), text_value(request->template),
               text_value(request->snapshot.text), text_value(request->name),
               text_value(request->metadata), text_value(environment),
               RESOURCE_VALUES(request->resources), text_value(idle),
               text_value(sandbox->parent.text), text_value(sandbox_state_name(sandbox->state)),
               integer_value(sandbox->created_at)),
        error);
}

int store_update_sandbox(struct store *store, const struct sandbox *sandbox, struct error *error) {
    return database_run(
        store,
        "UPDATE sandboxes SET state = $1, template_digest = $2, default_user = $3, runtime = $4,"
        " accelerator = $5, failure_reason = $6, failure_message = $7, updated_at = $8,"
        " metadata = $9, vcpu = $10, memory_mib = $11, disk_mib = $12, generation = $13,"
        " displaced = $14 WHERE id = $15",
        VALUES(text_value(sandbox_state_name(sandbox->state)),
               text_value(sandbox->release.digest.text), text_value(sandbox->release.user),
               text_value(sandbox->runtime), text_value(sandbox->accelerator),
               text_value(sandbox->failure_reason), text_value(sandbox->failure_message),
               integer_value(sandbox->updated_at), text_value(sandbox->request.metadata),
               RESOURCE_VALUES(sandbox->request.resources), integer_value(sandbox->generation),
               integer_value(sandbox->displaced), text_value(sandbox->id.text)),
        error);
}

int store_remove_sandbox(struct store *store, const struct sandbox_id *id, struct error *error) {
    TRY(store_retire_snapshots(store, id, SNAPSHOT_CHECKPOINT, 0, error));
    return database_run(store, "DELETE FROM sandboxes WHERE id = $1", VALUES(text_value(id->text)),
                        error);
}

int store_get_sandbox(struct store *store, const struct sandbox_id *id, struct sandbox *ret_sandbox,
                      struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store, SELECT_SANDBOXES " WHERE id = $1", VALUES(text_value(id->text)),
                       &rows, error)))
        return error_set(error, ERROR_NOT_FOUND, "there is no sandbox %s", id->text);

    sandbox_clear(ret_sandbox);
    TRY(read_sandbox(&rows, ret_sandbox, error));
    if (!database_decode_list(rows_text(&rows), &ret_sandbox->request.environment))
        return database_damaged(error, id->text);
    return 0;
}

int store_list_sandboxes(struct store *store, const struct sandbox_id *after, size_t limit,
                         struct sandbox_page *ret_page, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    int found = TRY(rows_open(
        store, SELECT_SANDBOXES " WHERE id < $1 ORDER BY id DESC LIMIT $2",
        VALUES(text_value(after ? after->text : AFTER_ALL_IDS), integer_value((int64_t)limit + 1)),
        &rows, error));

    *ret_page = (struct sandbox_page){.items = NEW_ARRAY(struct sandbox, limit)};
    for (; found && ret_page->count < limit; found = TRY(rows_next(&rows, error)))
        TRY(read_sandbox(&rows, &ret_page->items[ret_page->count++], error));
    ret_page->more = found;
    return 0;
}

int store_list_sandbox_ids(struct store *store, enum sandbox_state state, struct text_list *ids,
                           struct error *error) {
    return database_list(store, "SELECT id FROM sandboxes WHERE state = $1",
                         VALUES(text_value(sandbox_state_name(state))), ids, error);
}

int store_count_sandboxes(struct store *store, struct error *error) {
    return database_count(store,
                          "SELECT (SELECT count(*) FROM sandboxes) + coalesce(sum(children), 0)"
                          " FROM operations WHERE completed_at = 0",
                          NO_VALUES, error);
}
