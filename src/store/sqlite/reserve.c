/* Room that only the store can use, so that a delete can be recorded on a full disk.
 *
 * SQLite reuses the free pages of its file before it grows it, and writes its log over the old one.
 * So writing a large value and deleting it again leaves both files with room to spare. */
#include <sys/statvfs.h>

#include "store/sqlite/connection.h"

#define RESERVE (6 * MIB)
#define RESERVE_LOW (4 * MIB)

/* A value that fits in the log but never in the file would jam the store. */
#define FREE_SPACE_NEEDED (8 * RESERVE)

int store_keep_reserve(struct store *store, struct error *error) {
    if (store_is_shared(store))
        return 0;

    int spare = TRY(database_count(
        store,
        "SELECT freelist_count * page_size / 1024 FROM pragma_freelist_count, pragma_page_size",
        NO_VALUES, error));
    if ((size_t)spare * KIB >= RESERVE_LOW)
        return 0;

    struct statvfs status;
    if (statvfs(sqlite3_db_filename(sqlite_store(store)->writer.handle, "main"), &status) < 0)
        return error_system(error, "cannot examine the store's filesystem");
    if (status.f_bavail * status.f_frsize < FREE_SPACE_NEEDED)
        return error_set(error, ERROR_CAPACITY, "there is too little disk space");

    TRY(database_run(store, "INSERT INTO reserve VALUES (zeroblob($1))",
                     VALUES(integer_value(RESERVE)), error));
    return database_run(store, "DELETE FROM reserve", NO_VALUES, error);
}
