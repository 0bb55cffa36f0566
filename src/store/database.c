#include "store/database.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "store/connection.h"

#define DATABASE_FILE "berth.db"

static int connect_all(struct store *store, const char *path, struct error *error) {
    TRY(connection_open(&store->writer, path, true, error));
    TRY(database_migrate(store, error));
    TRY(connection_run_script(&store->writer, "PRAGMA foreign_keys = ON", error));
    for (size_t i = 0; i < READER_COUNT; i++)
        TRY(connection_open(&store->readers[i], path, false, error));
    return 0;
}

int store_open(const char *directory, struct store **ret_store, struct error *error) {
    /* SQLite would make the file readable by all, and gives its log the same mode. */
    AUTO_FREE char *path = text_format("%s/" DATABASE_FILE, directory);
    TRY(file_touch(AT_FDCWD, path, error));

    AUTO(store_free) struct store *store = NEW(struct store);
    store->durability = STORE_DURABLE;
    TRY(error_wrap(connect_all(store, path, error), error, "opening %s", path));

    /* The log is part of the reserve, so it must outlast the connection. */
    sqlite3_file_control(store->writer.handle, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    TRY(file_sync(AT_FDCWD, directory, error));
    *ret_store = TAKE_POINTER(store);
    return 0;
}

int store_open_shared(const char *url, struct store **ret_store, struct error *error) {
    (void)url, (void)ret_store;
    return error_set(error, ERROR_UNSUPPORTED, "this version cannot use PostgreSQL");
}

bool store_is_shared(const struct store *store) {
    (void)store;
    return false;
}

void store_free(struct store *store) {
    if (!store)
        return;

    /* The last to close copies the log into the database, which a reader cannot do. */
    for (size_t i = 0; i < READER_COUNT; i++)
        connection_close(&store->readers[i]);
    connection_close(&store->writer);
    free(store);
}

/* A thread that already has a reader gets that one at the latest, so it never waits with one. */
static struct connection *lock_connection(struct store *store) {
    struct connection *connection = &store->writer;
    if (!transaction_is_open(store)) {
        for (size_t i = 0; i < READER_COUNT; i++)
            if (pthread_mutex_trylock(&store->readers[i].lock) == 0)
                return &store->readers[i];
        connection = &store->readers[store->next_reader++ % READER_COUNT];
    }
    pthread_mutex_lock(&connection->lock);
    return connection;
}

int rows_open(struct store *store, const char *sql, struct values values, struct rows *ret_rows,
              struct error *error) {
    *ret_rows = (struct rows){.store = store, .connection = lock_connection(store)};
    if (transaction_is_open(store))
        TRY(transaction_check(store, error));
    TRY(connection_prepare(ret_rows->connection, sql, values, &ret_rows->statement, error));
    return rows_next(ret_rows, error);
}

int rows_next(struct rows *rows, struct error *error) {
    rows->column = 0;
    int result = sqlite3_step(rows->statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        return connection_failure(rows->connection, error);
    return result == SQLITE_ROW;
}

void rows_close(struct rows *rows) {
    if (rows->statement) {
        sqlite3_reset(rows->statement);
        sqlite3_clear_bindings(rows->statement);
    }
    if (rows->connection)
        pthread_mutex_unlock(&rows->connection->lock);
    *rows = (struct rows){0};
}

int64_t rows_integer(struct rows *rows) {
    return sqlite3_column_int64(rows->statement, rows->column++);
}

const char *rows_text(struct rows *rows) {
    return (const char *)sqlite3_column_text(rows->statement, rows->column++);
}

static int run(struct store *store, const char *sql, struct values values, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    return rows_open(store, sql, values, &rows, error);
}

int database_run(struct store *store, const char *sql, struct values values, struct error *error) {
    if (transaction_is_open(store))
        return run(store, sql, values, error);

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(store, STORE_DURABLE, &transaction, error));
    TRY(run(store, sql, values, error));
    return transaction_commit(&transaction, error);
}

int database_run_script(struct store *store, const char *sql, struct error *error) {
    return connection_run_script(&store->writer, sql, error);
}

int database_count(struct store *store, const char *sql, struct values values,
                   struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    return TRY(rows_open(store, sql, values, &rows, error)) ? (int)rows_integer(&rows) : 0;
}

int database_count_alone(struct store *store, const char *sql, struct values values,
                         struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(store, STORE_DURABLE, &transaction, error));
    int count = TRY(database_count(store, sql, values, error));
    TRY(transaction_commit(&transaction, error));
    return count;
}

int database_run_alone(struct store *store, const char *sql, struct values values,
                       struct error *error) {
    TRY(database_count_alone(store, sql, values, error));
    return 0;
}

int database_list(struct store *store, const char *sql, struct values values,
                  struct text_list *list, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    for (int found = TRY(rows_open(store, sql, values, &rows, error)); found;
         found = TRY(rows_next(&rows, error)))
        text_list_add(list, rows_text(&rows));
    return 0;
}

const char *database_path(struct store *store) {
    return sqlite3_db_filename(store->writer.handle, "main");
}
