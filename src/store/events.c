/* The history of each operation: a copy of its state at each change. */
#include "base/memory.h"
#include "store/database.h"
#include "store/tenancy/owner.h"

#define SELECT_EVENTS                                                                            \
    "SELECT event.position, sequence, operation_id, event.sandbox_id, kind, cause, event.state," \
    " sandbox_state, event.failure, event.created_at"                                            \
    " FROM operation_events AS event JOIN operations ON operations.id = operation_id"            \
    " AND " IS_IN_SCOPE("$4")

int store_add_event(struct store *store, const struct operation_id *id, struct error *error) {
    return database_run(
        store,
        "INSERT INTO operation_events (operation_id, sandbox_id, sequence, state, sandbox_state,"
        " failure, created_at) SELECT id, sandbox_id,"
        " (SELECT count(*) + 1 FROM operation_events WHERE operation_id = $1), state,"
        " coalesce((SELECT state FROM sandboxes WHERE id = operations.sandbox_id), 'deleted'),"
        " failure, updated_at FROM operations WHERE id = $1",
        VALUES(text_value(id->text)), error);
}

static int read_event(struct rows *rows, struct operation_event *event, struct error *error) {
    event->position = rows_integer(rows);
    event->sequence = rows_integer(rows);
    rows_copy_text(rows, event->operation.text);
    rows_copy_text(rows, event->sandbox.text);
    bool valid = operation_kind_parse(rows_text(rows), &event->kind);
    valid &= operation_cause_parse(rows_text(rows), &event->cause);
    valid &= operation_state_parse(rows_text(rows), &event->state);
    valid &= sandbox_state_parse(rows_text(rows), &event->sandbox_state);

    struct error failure = {0};
    valid &= database_decode_failure(rows_text(rows), &failure);
    text_copy(event->message, sizeof event->message, failure.message);
    event->created_at = rows_integer(rows);
    return valid ? 0 : database_damaged(error, event->operation.text);
}

static int list(struct store *store, const char *sql, const char *id, int64_t after, size_t limit,
                struct event_page *ret_page, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    int found = TRY(rows_open(store, sql,
                              VALUES(text_value(id), integer_value(after),
                                     integer_value((int64_t)limit + 1), scope_value()),
                              &rows, error));

    event_page_clear(ret_page);
    ret_page->items = NEW_ARRAY(struct operation_event, limit);
    for (; found && ret_page->count < limit; found = TRY(rows_next(&rows, error)))
        TRY(read_event(&rows, &ret_page->items[ret_page->count++], error));
    ret_page->more = found;
    return 0;
}

int store_list_operation_events(struct store *store, const struct operation_id *id, int64_t after,
                                size_t limit, struct event_page *ret_page, struct error *error) {
    return list(store,
                SELECT_EVENTS " WHERE operation_id = $1 AND sequence > $2"
                              " ORDER BY sequence LIMIT $3",
                id->text, after, limit, ret_page, error);
}

int store_list_sandbox_events(struct store *store, const struct sandbox_id *id, int64_t after,
                              size_t limit, struct event_page *ret_page, struct error *error) {
    return list(store,
                SELECT_EVENTS " WHERE event.sandbox_id = $1 AND event.position > $2"
                              " ORDER BY event.position LIMIT $3",
                id->text, after, limit, ret_page, error);
}

int store_has_events(struct store *store, const struct sandbox_id *id, struct error *error) {
    return database_count(
        store,
        "SELECT 1 FROM operation_events AS event JOIN operations ON id = operation_id"
        " WHERE event.sandbox_id = $1 AND " IS_IN_SCOPE("$2") " LIMIT 1",
        VALUES(text_value(id->text), scope_value()), error);
}
