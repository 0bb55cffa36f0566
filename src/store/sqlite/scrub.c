/* Emptying SQLite's log of what has been erased. */
#include "store/sqlite/connection.h"
#include "store/tenancy/erasure.h"

#define SCRUB_PATIENCE 500    /* milliseconds, for which writers may be held up */
#define LOG_RESERVE (3 * MIB) /* less than the free pages that reserve.c keeps */

int store_scrub(struct store *store, struct error *error) {
    if (store_is_shared(store))
        return 0;

    /* A connection finds out that there is a log by reading. */
    sqlite3 *connection = NULL;
    int result = sqlite3_open_v2(sqlite3_db_filename(sqlite_store(store)->writer.handle, "main"), &connection, SQLITE_OPEN_READWRITE, NULL)
                     ?: sqlite3_busy_timeout(connection, SCRUB_PATIENCE)
                     ?: sqlite3_exec(connection, "PRAGMA schema_version", NULL, NULL, NULL)
                     ?: sqlite3_wal_checkpoint_v2(connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_close(connection);
    if (result != SQLITE_OK)
        return error_set(error, ERROR_UNAVAILABLE, "cannot empty the store's log: %s",
                         sqlite3_errstr(result));

    /* The log's length was part of the reserve. Housekeeping reports it if there is none. */
    if (store_keep_reserve(store, NULL) >= 0 &&
        database_run(store, "INSERT INTO reserve VALUES (zeroblob($1))",
                     VALUES(integer_value(LOG_RESERVE)), NULL) >= 0)
        return database_run(store, "DELETE FROM reserve", NO_VALUES, error);
    return 0;
}
