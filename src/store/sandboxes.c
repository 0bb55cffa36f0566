#include "base/memory.h"
#include "store/database.h"

#define SELECT_SANDBOXES                                                                     \
    "SELECT id, template, name, metadata, vcpu, memory_mib, disk_mib, created_at, state,"    \
    " template_digest, default_user, runtime, accelerator, failure_reason, failure_message," \
    " updated_at, environment FROM sandboxes"

/* Reads all but the environment, which is the last column. */
static int read_sandbox(struct rows *rows, struct sandbox *sandbox, struct error *error) {
    struct sandbox_request *request = &sandbox->request;
    rows_copy_text(rows, sandbox->id.text);
    request->template = text_duplicate(rows_text(rows));
    request->name = text_duplicate(rows_text(rows));
    request->metadata = text_duplicate(rows_text(rows));
    request->resources.vcpu = (uint32_t)rows_integer(rows);
    request->resources.memory_mib = (uint32_t)rows_integer(rows);
    request->resources.disk_mib = (uint32_t)rows_integer(rows);
    sandbox->created_at = rows_integer(rows);
    if (!sandbox_state_parse(rows_text(rows), &sandbox->state))
        return database_damaged(error, sandbox->id.text);

    rows_copy_text(rows, sandbox->release.digest.text);
    rows_copy_text(rows, sandbox->release.user);
    rows_copy_text(rows, sandbox->runtime);
    rows_copy_text(rows, sandbox->accelerator);
    rows_copy_text(rows, sandbox->failure_reason);
    rows_copy_text(rows, sandbox->failure_message);
    sandbox->updated_at = rows_integer(rows);
    return 0;
}

int store_add_sandbox(struct store *store, const struct sandbox *sandbox, struct error *error) {
    const struct sandbox_request *request = &sandbox->request;
    AUTO_FREE char *environment = database_encode_list(&request->environment);
    return database_run(
        store,
        "INSERT INTO sandboxes (id, template, name, metadata, environment, vcpu, memory_mib,"
        " disk_mib, state, created_at, updated_at)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10)",
        VALUES(text_value(sandbox->id.text), text_value(request->template),
               text_value(request->name), text_value(request->metadata), text_value(environment),
               integer_value(request->resources.vcpu), integer_value(request->resources.memory_mib),
               integer_value(request->resources.disk_mib),
               text_value(sandbox_state_name(sandbox->state)), integer_value(sandbox->created_at)),
        error);
}

int store_update_sandbox(struct store *store, const struct sandbox *sandbox, struct error *error) {
    return database_run(
        store,
        "UPDATE sandboxes SET state = $1, template_digest = $2, default_user = $3, runtime = $4,"
        " accelerator = $5, failure_reason = $6, failure_message = $7, updated_at = $8"
        " WHERE id = $9",
        VALUES(text_value(sandbox_state_name(sandbox->state)),
               text_value(sandbox->release.digest.text), text_value(sandbox->release.user),
               text_value(sandbox->runtime), text_value(sandbox->accelerator),
               text_value(sandbox->failure_reason), text_value(sandbox->failure_message),
               integer_value(sandbox->updated_at), text_value(sandbox->id.text)),
        error);
}

int store_remove_sandbox(struct store *store, const struct sandbox_id *id, struct error *error) {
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
    /* Ids rise with time, and "t" sorts after every one of them. */
    AUTO(rows_close) struct rows rows = {0};
    int found = TRY(
        rows_open(store, SELECT_SANDBOXES " WHERE id < $1 ORDER BY id DESC LIMIT $2",
                  VALUES(text_value(after ? after->text : "t"), integer_value((int64_t)limit + 1)),
                  &rows, error));

    *ret_page = (struct sandbox_page){.items = NEW_ARRAY(struct sandbox, limit)};
    for (; found && ret_page->count < limit; found = TRY(rows_next(&rows, error)))
        TRY(read_sandbox(&rows, &ret_page->items[ret_page->count++], error));
    ret_page->more = found;
    return 0;
}

int store_list_sandbox_ids(struct store *store, enum sandbox_state state, struct text_list *ids,
                           struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    int found = TRY(rows_open(store, "SELECT id FROM sandboxes WHERE state = $1",
                              VALUES(text_value(sandbox_state_name(state))), &rows, error));
    for (; found; found = TRY(rows_next(&rows, error)))
        text_list_add(ids, rows_text(&rows));
    return 0;
}

int store_count_sandboxes(struct store *store, struct error *error) {
    return database_count(store, "SELECT count(*) FROM sandboxes", NO_VALUES, error);
}
