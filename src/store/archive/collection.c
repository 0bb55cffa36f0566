#include "store/archive/internal.h"

/* Takes the two times as $1 and $2. */
#define IS_EXPIRED                                                                 \
    " (is_whole = 0 OR is_dependency = 1) AND ((is_whole = 0 AND touched_at < $1)" \
    " OR (is_whole = 1 AND touched_at <= $2"                                       \
    " AND NOT EXISTS (SELECT 1 FROM archive_needs WHERE needed = id)))"

#define IS_IN_BATCH " name IN (SELECT record FROM records)"
#define IS_UNUSED " NOT EXISTS (SELECT 1 FROM archive_uses WHERE chunk = name)"
#define OBJECT_KEY " organisation || '/' || name || '.' || generation"

/* Returns whether there may be more. */
static int expire_some(struct store *store, const char *organisation, int64_t silent_since,
                       int64_t stored_by, struct error *error) {
    const size_t most = 16;
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(archive_transaction_begin(store, STORE_LAZY, organisation, &transaction, error));

    AUTO(text_list_clear) struct text_list ids = {0};
    TRY(database_list(
        store, "SELECT id FROM archive_items WHERE" IS_EXPIRED " AND organisation = $3 LIMIT $4",
        VALUES(integer_value(silent_since), integer_value(stored_by), text_value(organisation),
               integer_value((int64_t)most)),
        &ids, error));
    for (size_t i = 0; i < ids.count; i++)
        TRY(archive_item_drop(store, ids.items[i], error));
    TRY(transaction_commit(&transaction, error));
    return ids.count == most;
}

int store_expire_archive_items(struct store *store, int64_t silent_since, int64_t stored_by,
                               struct error *error) {
    AUTO(text_list_clear) struct text_list organisations = {0};
    TRY(database_list(store, "SELECT DISTINCT organisation FROM archive_items WHERE" IS_EXPIRED,
                      VALUES(integer_value(silent_since), integer_value(stored_by)), &organisations,
                      error));
    for (size_t i = 0; i < organisations.count; i++)
        while (TRY(expire_some(store, organisations.items[i], silent_since, stored_by, error)))
            continue;
    return 0;
}

/* Returns whether there may be more. Durable, since the objects are deleted on its word. */
static int condemn_some(struct store *store, const char *organisation, int64_t released_by,
                        struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(archive_transaction_begin(store, STORE_DURABLE, organisation, &transaction, error));

    AUTO(text_list_clear) struct text_list names = {0};
    TRY(database_list(store,
                      "SELECT name FROM archive_chunks WHERE organisation = $1"
                      " AND released_at > 0 AND released_at <= $2 LIMIT $3",
                      VALUES(text_value(organisation), integer_value(released_by),
                             integer_value(ARCHIVE_BATCH_MAX)),
                      &names, error));
    if (names.count == 0)
        return 0;

    AUTO(buffer_clear) struct buffer records = RECORDS_BUFFER;
    for (size_t i = 0; i < names.count; i++)
        buffer_append_text(&records, names.items[i]);
    struct values batch = VALUES(text_value(buffer_text(&records)));

    TRY(database_run(store,
                     WITH_RECORDS(64) "INSERT INTO archive_garbage (object) SELECT" OBJECT_KEY
                                      " FROM archive_chunks WHERE" IS_IN_BATCH " AND" IS_UNUSED
                                      " ON CONFLICT DO NOTHING",
                     batch, error));
    TRY(database_run(
        store, WITH_RECORDS(64) "DELETE FROM archive_chunks WHERE" IS_IN_BATCH " AND" IS_UNUSED,
        batch, error));
    TRY(database_run(store,
                     WITH_RECORDS(64) "UPDATE archive_chunks SET released_at = 0 WHERE" IS_IN_BATCH,
                     batch, error));
    TRY(transaction_commit(&transaction, error));
    return names.count == ARCHIVE_BATCH_MAX;
}

int store_condemn_archive_chunks(struct store *store, int64_t released_by, struct error *error) {
    AUTO(text_list_clear) struct text_list organisations = {0};
    TRY(database_list(store,
                      "SELECT DISTINCT organisation FROM archive_chunks"
                      " WHERE released_at > 0 AND released_at <= $1",
                      VALUES(integer_value(released_by)), &organisations, error));
    for (size_t i = 0; i < organisations.count; i++)
        while (TRY(condemn_some(store, organisations.items[i], released_by, error)))
            continue;
    return 0;
}

int store_list_archive_garbage(struct store *store, struct text_list *keys, struct error *error) {
    return database_list(store, "SELECT object FROM archive_garbage LIMIT $1",
                         VALUES(integer_value(ARCHIVE_BATCH_MAX)), keys, error);
}

int store_forget_archive_garbage(struct store *store, const struct text_list *keys,
                                 struct error *error) {
    AUTO(buffer_clear) struct buffer records = RECORDS_BUFFER;
    for (size_t i = 0; i < keys->count; i++)
        buffer_append_format(&records, "%-160s", keys->items[i]);

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(archive_transaction_begin(store, STORE_LAZY, "garbage", &transaction, error));
    TRY(database_run(store,
                     WITH_RECORDS(160) "DELETE FROM archive_garbage"
                                       " WHERE object IN (SELECT rtrim(record) FROM records)",
                     VALUES(text_value(buffer_text(&records))), error));
    return transaction_commit(&transaction, error);
}

int store_erase_archive(struct store *store, const struct organisation_id *organisation,
                        struct error *error) {
    static const char *const statements[] = {
        "INSERT INTO archive_garbage (object) SELECT" OBJECT_KEY
        " FROM archive_chunks WHERE organisation = $1 ON CONFLICT DO NOTHING",
        "DELETE FROM archive_chunks WHERE organisation = $1",
        "DELETE FROM archive_uses"
        " WHERE item IN (SELECT id FROM archive_items WHERE organisation = $1)",
        "DELETE FROM archive_needs"
        " WHERE item IN (SELECT id FROM archive_items WHERE organisation = $1)",
        "DELETE FROM archive_items WHERE organisation = $1",
    };

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(archive_transaction_begin(store, STORE_DURABLE, organisation->text, &transaction, error));
    for (size_t i = 0; i < ARRAY_SIZE(statements); i++)
        TRY(database_run(store, statements[i], VALUES(text_value(organisation->text)), error));
    return transaction_commit(&transaction, error);
}
