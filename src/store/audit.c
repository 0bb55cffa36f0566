#include "store/audit.h"

#include "base/clock.h"
#include "base/memory.h"
#include "store/database.h"
#include "store/tenancy/owner.h"

#define ENTRY_COLUMNS "position, sandbox_id, kind, number, created_at, event, previous, hash"
/* A trail outlives its sandbox, and one that was tampered with may have lost its head. */
#define TRAIL_IS_IN_SCOPE                                                                          \
    "($4 IN (SELECT organisation FROM audit_heads WHERE sandbox_id = $1) OR " SANDBOX_IS_IN_SCOPE( \
        "$1", "$4") ")"
#define PAGE_BYTES (512 * KIB)
#define STRAYS_MAX 16 /* rows of no chain that a page can pass over */

void sealed_head_clear(struct sealed_head *head) {
    free(head->text);
    *head = (struct sealed_head){0};
}

int store_get_audit_head(struct store *store, const struct sandbox_id *id,
                         struct sealed_head *ret_head, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(
            store,
            "SELECT head, seal FROM audit_heads WHERE sandbox_id = $1 AND " IS_IN_SCOPE("$2"),
            VALUES(text_value(id->text), scope_value()), &rows, error)))
        return 0;

    ret_head->text = text_duplicate(rows_text(&rows));
    rows_copy_text(&rows, ret_head->seal.text);
    return 1;
}

int store_put_audit_head(struct store *store, const struct sandbox_id *id,
                         const struct sealed_head *head, int64_t bytes, struct error *error) {
    return database_run(
        store,
        "INSERT INTO audit_heads VALUES ($1, $2, $3, $4, $5, " OWNER_OF_SANDBOX(
            "$1", "$6") ")"
                        " ON CONFLICT (sandbox_id)"
                        " DO UPDATE SET head = $2, seal = $3, bytes = $4, updated_at = $5",
        VALUES(text_value(id->text), text_value(head->text), text_value(head->seal.text),
               integer_value(bytes), integer_value(clock_wall()), owner_value()),
        error);
}

int store_add_audit_entry(struct store *store, const struct audit_entry *entry,
                          struct error *error) {
    return database_run(
        store,
        "INSERT INTO audit_entries (sandbox_id, kind, number, created_at, event, previous, hash)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7)",
        VALUES(text_value(entry->sandbox.text), text_value(audit_kind_name(entry->kind)),
               integer_value(entry->number), integer_value(entry->time), text_value(entry->event),
               text_value(entry->previous.text), text_value(entry->hash.text)),
        error);
}

/* False, with nothing to free, for a row that belongs to no chain. */
static bool read_entry(struct rows *rows, struct audit_entry *ret_entry) {
    *ret_entry = (struct audit_entry){.position = rows_integer(rows)};
    rows_copy_text(rows, ret_entry->sandbox.text);
    if (!audit_kind_parse(rows_text(rows), &ret_entry->kind))
        return false;

    ret_entry->number = rows_integer(rows);
    ret_entry->time = rows_integer(rows);
    ret_entry->event = text_duplicate(rows_text(rows));
    rows_copy_text(rows, ret_entry->previous.text);
    rows_copy_text(rows, ret_entry->hash.text);
    text_make_printable(ret_entry->previous.text);
    text_make_printable(ret_entry->hash.text);
    return true;
}

int store_take_audit_entry(struct store *store, const struct sandbox_id *id, enum audit_kind kind,
                           struct audit_entry *ret_entry, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    return TRY(rows_open(store,
                         "DELETE FROM audit_entries WHERE position = (SELECT position"
                         " FROM audit_entries WHERE sandbox_id = $1 AND kind = $2"
                         " ORDER BY number LIMIT 1) RETURNING " ENTRY_COLUMNS,
                         VALUES(text_value(id->text), text_value(audit_kind_name(kind))), &rows,
                         error)) &&
           read_entry(&rows, ret_entry);
}

int store_list_audit_entries(struct store *store, const struct sandbox_id *id, int64_t after,
                             size_t limit, struct audit_page *page, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    int found = TRY(rows_open(store,
                              "SELECT " ENTRY_COLUMNS " FROM audit_entries"
                              " WHERE sandbox_id = $1 AND position > $2 AND " TRAIL_IS_IN_SCOPE
                              " ORDER BY position LIMIT $3",
                              VALUES(text_value(id->text), integer_value(after),
                                     integer_value((int64_t)limit + 1 + STRAYS_MAX), scope_value()),
                              &rows, error));

    page->items = NEW_ARRAY(struct audit_entry, limit);
    for (size_t bytes = 0; found && page->count < limit && bytes < PAGE_BYTES;
         found = TRY(rows_next(&rows, error)))
        if (read_entry(&rows, &page->items[page->count]))
            bytes += audit_entry_size(&page->items[page->count++]);
    page->more = found;
    return 0;
}

int store_expire_audits(struct store *store, int64_t ended_before, int64_t bytes_max,
                        struct error *error) {
    return database_expire(store,
                           "SELECT sandbox_id FROM (SELECT sandbox_id, updated_at, sum(bytes) OVER"
                           "  (PARTITION BY organisation ORDER BY updated_at DESC"
                           "   ROWS UNBOUNDED PRECEDING) AS total"
                           "  FROM audit_heads WHERE NOT EXISTS"
                           "  (SELECT 1 FROM sandboxes WHERE id = audit_heads.sandbox_id)"
                           ") AS ended WHERE updated_at < $1 OR total > $2",
                           VALUES(integer_value(ended_before), integer_value(bytes_max)),
                           "DELETE FROM audit_heads WHERE sandbox_id = $1 AND updated_at <= $2",
                           clock_wall(), error);
}
