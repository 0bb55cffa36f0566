#include "store/database.h"

#include <sqlite3.h>
#include <stdio.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

#define DATABASE_FILE "berth.db"
#define STATEMENTS_MAX 256

struct store {
    pthread_mutex_t lock; /* recursive; guards the rest */
    sqlite3 *connection;
    size_t statement_count;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } statements[STATEMENTS_MAX];
};

static int failure(struct store *store, struct error *error) {
    bool full = sqlite3_errcode(store->connection) == SQLITE_FULL;
    return error_set(error, full ? ERROR_CAPACITY : ERROR_INTERNAL, "the store failed: %s",
                     sqlite3_errmsg(store->connection));
}

int database_run_script(struct store *store, const char *sql, struct error *error) {
    LOCK_SCOPE(&store->lock);
    return sqlite3_exec(store->connection, sql, NULL, NULL, NULL) == SQLITE_OK
               ? 0
               : failure(store, error);
}

int store_open(const char *directory, struct store **ret_store, struct error *error) {
    /* SQLite would make the file readable by all, and gives its log the same mode. */
    AUTO_FREE char *path = text_format("%s/" DATABASE_FILE, directory);
    TRY(file_touch(AT_FDCWD, path, error));

    AUTO(store_free) struct store *store = NEW(struct store);
    store->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    int result = sqlite3_open_v2(path, &store->connection,
                                 SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK
                     ? database_run_script(store,
                                           "PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL;"
                                           "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                                           "PRAGMA secure_delete = ON",
                                           error)
                     : failure(store, error);
    if (result >= 0)
        result = database_migrate(store, error);
    TRY(error_wrap(result, error, "opening %s", path));

    /* The log is part of the reserve, so it must outlast the connection. */
    sqlite3_file_control(store->connection, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    TRY(file_sync(AT_FDCWD, directory, error));
    *ret_store = TAKE_POINTER(store);
    return 0;
}

void store_free(struct store *store) {
    if (!store)
        return;
    for (size_t i = 0; i < store->statement_count; i++)
        sqlite3_finalize(store->statements[i].statement);
    sqlite3_close(store->connection);
    free(store);
}

static int prepare(struct store *store, const char *sql, sqlite3_stmt **ret_statement,
                   struct error *error) {
    for (size_t i = 0; i < store->statement_count; i++) {
        if (store->statements[i].sql == sql) {
            *ret_statement = store->statements[i].statement;
            return 0;
        }
    }

    if (store->statement_count == STATEMENTS_MAX)
        return error_set(error, ERROR_INTERNAL, "the store has too many statements");
    if (sqlite3_prepare_v3(store->connection, sql, -1, SQLITE_PREPARE_PERSISTENT, ret_statement,
                           NULL) != SQLITE_OK)
        return failure(store, error);
    store->statements[store->statement_count].sql = sql;
    store->statements[store->statement_count++].statement = *ret_statement;
    return 0;
}

int rows_open(struct store *store, const char *sql, struct values values, struct rows *ret_rows,
              struct error *error) {
    pthread_mutex_lock(&store->lock);
    *ret_rows = (struct rows){.store = store};
    TRY(prepare(store, sql, &ret_rows->statement, error));

    for (size_t i = 0; i < values.count; i++) {
        /* SQLite numbers "$N" by where it first appears, and not by N. */
        char name[24];
        snprintf(name, sizeof name, "$%zu", i + 1);
        int place = sqlite3_bind_parameter_index(ret_rows->statement, name);

        const struct value *value = &values.items[i];
        int result =
            value->is_text
                ? sqlite3_bind_text(ret_rows->statement, place, value->text, -1, SQLITE_TRANSIENT)
                : sqlite3_bind_int64(ret_rows->statement, place, value->integer);
        if (result != SQLITE_OK)
            return failure(store, error);
    }
    return rows_next(ret_rows, error);
}

int rows_next(struct rows *rows, struct error *error) {
    rows->column = 0;
    int result = sqlite3_step(rows->statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        return failure(rows->store, error);
    return result == SQLITE_ROW;
}

void rows_close(struct rows *rows) {
    if (rows->statement) {
        sqlite3_reset(rows->statement);
        sqlite3_clear_bindings(rows->statement);
    }
    if (rows->store)
        pthread_mutex_unlock(&rows->store->lock);
    *rows = (struct rows){0};
}

int64_t rows_integer(struct rows *rows) {
    return sqlite3_column_int64(rows->statement, rows->column++);
}

const char *rows_text(struct rows *rows) {
    return (const char *)sqlite3_column_text(rows->statement, rows->column++);
}

int database_run(struct store *store, const char *sql, struct values values, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    return rows_open(store, sql, values, &rows, error);
}

int database_count(struct store *store, const char *sql, struct values values,
                   struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    return TRY(rows_open(store, sql, values, &rows, error)) ? (int)rows_integer(&rows) : 0;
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
    LOCK_SCOPE(&store->lock);
    return sqlite3_db_filename(store->connection, "main");
}

int transaction_begin(struct store *store, enum store_durability durability,
                      struct transaction *ret_transaction, struct error *error) {
    pthread_mutex_lock(&store->lock);
    ret_transaction->store = store;
    if (durability == STORE_LAZY)
        TRY(database_run_script(store, "PRAGMA synchronous = NORMAL", error));
    return database_run(store, "BEGIN IMMEDIATE", NO_VALUES, error);
}

int transaction_commit(struct transaction *transaction, struct error *error) {
    int result = database_run(transaction->store, "COMMIT", NO_VALUES, error);
    transaction_end(transaction);
    return result;
}

void transaction_end(struct transaction *transaction) {
    struct store *store = TAKE_POINTER(transaction->store);
    if (!store)
        return;
    if (!sqlite3_get_autocommit(store->connection))
        database_run(store, "ROLLBACK", NO_VALUES, NULL);

    /* To carry on without this would be to acknowledge what is not durable. */
    if (database_run_script(store, "PRAGMA synchronous = FULL", NULL) < 0)
        abort();
    pthread_mutex_unlock(&store->lock);
}
