#include "base/file.h"
#include "base/memory.h"
#include "store/sqlite/connection.h"

/* A thread that already has a reader gets that one at the latest, so it never waits with one. */
static struct connection *lock_connection(struct sqlite_store *store) {
    struct connection *connection = &store->writer;
    if (!group_in_transaction(&store->base)) {
        for (size_t i = 0; i < READER_COUNT; i++)
            if (pthread_mutex_trylock(&store->readers[i].lock) == 0)
                return &store->readers[i];
        connection = &store->readers[store->next_reader++ % READER_COUNT];
    }
    pthread_mutex_lock(&connection->lock);
    return connection;
}

static int open_rows(struct rows *rows, const char *sql, struct values values,
                     struct error *error) {
    rows->connection = lock_connection(sqlite_store(rows->store));
    if (group_in_transaction(rows->store))
        TRY(group_check(sqlite_store(rows->store), error));
    return connection_prepare(rows->connection, sql, values, &rows->statement, error);
}

static int next_row(struct rows *rows, struct error *error) {
    int result = sqlite3_step(rows->statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        return connection_failure(rows->connection, error);
    return result == SQLITE_ROW;
}

static void close_rows(struct rows *rows) {
    if (rows->statement) {
        sqlite3_reset(rows->statement);
        sqlite3_clear_bindings(rows->statement);
    }
    pthread_mutex_unlock(&rows->connection->lock);
}

static int64_t integer(struct rows *rows, int column) {
    return sqlite3_column_int64(rows->statement, column);
}

static const char *text(struct rows *rows, int column) {
    return (const char *)sqlite3_column_text(rows->statement, column);
}

static int run(struct store *store, const char *sql, struct values values, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    return rows_open(store, sql, values, &rows, error);
}

static int run_script(struct store *store, const char *sql, struct error *error) {
    return connection_run_script(&sqlite_store(store)->writer, sql, error);
}

static int count_alone(struct store *store, const char *sql, struct values values,
                       struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(store, STORE_DURABLE, &transaction, error));
    int count = TRY(database_count(store, sql, values, error));
    TRY(transaction_commit(&transaction, error));
    return count;
}

/* Each transaction already keeps out all others. */
static int lock(struct store *store, const char *name, struct error *error) {
    (void)store, (void)name, (void)error;
    return 0;
}

static void free_store(struct store *base) {
    /* The last to close copies the log into the database, which a reader cannot do. */
    struct sqlite_store *store = sqlite_store(base);
    for (size_t i = 0; i < READER_COUNT; i++)
        connection_close(&store->readers[i]);
    connection_close(&store->writer);
    free(store);
}

static const struct engine engine = {
    .free = free_store,
    .open_rows = open_rows,
    .next_row = next_row,
    .close_rows = close_rows,
    .integer = integer,
    .text = text,
    .count_alone = count_alone,
    .in_transaction = group_in_transaction,
    .begin = group_join,
    .lock = lock,
    .run = run,
    .run_script = run_script,
    .finish = group_leave,
};

/* Foreign keys are not enforced yet, so that a step can replace a table. */
static int migrate(struct store *store, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(store, STORE_DURABLE, &transaction, error));
    if (TRY(database_migrate(store, error)) > 0 &&
        TRY(database_count(store, "SELECT count(*) FROM pragma_foreign_key_check", NO_VALUES,
                           error)))
        return error_set(error, ERROR_INTERNAL,
                         "some of its records refer to others that are gone");
    return transaction_commit(&transaction, error);
}

static int connect_all(struct sqlite_store *store, const char *path, struct error *error) {
    TRY(connection_open(&store->writer, path, true, error));
    TRY(migrate(&store->base, error));
    TRY(connection_run_script(&store->writer, "PRAGMA foreign_keys = ON", error));
    for (size_t i = 0; i < READER_COUNT; i++)
        TRY(connection_open(&store->readers[i], path, false, error));
    return 0;
}

int store_open(const char *directory, struct store **ret_store, struct error *error) {
    /* SQLite would make the file readable by all, and gives its log the same mode. */
    AUTO_FREE char *path = text_format("%s/" DATABASE_FILE, directory);
    TRY(file_touch(AT_FDCWD, path, error));

    struct sqlite_store *own = NEW(struct sqlite_store);
    AUTO(store_free) struct store *store = &own->base;
    store->engine = &engine;
    own->durability = STORE_DURABLE;
    TRY(error_wrap(connect_all(own, path, error), error, "opening %s", path));

    /* The log is part of the reserve, so it must outlast the connection. */
    sqlite3_file_control(own->writer.handle, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    TRY(file_sync(AT_FDCWD, directory, error));
    *ret_store = TAKE_POINTER(store);
    return 0;
}
