#include "base/file.h"
#include "store/sqlite/connection.h"

DEFINE_AUTO_VALUE(struct connection, connection_close)

int transfer_from_sqlite(const char *source, const char *directory, struct error *error) {
    AUTO_FREE char *from = text_format("%s/" DATABASE_FILE, source);
    AUTO_FREE char *to = text_format("%s/" DATABASE_FILE, directory);
    TRY(file_touch(AT_FDCWD, to, error));

    AUTO(connection_close) struct connection connection = {0};
    sqlite3_stmt *statement = NULL;
    TRY(error_wrap(connection_open(&connection, from, false, error), error, "opening %s", from));
    TRY(connection_prepare(&connection, "VACUUM INTO $1", VALUES(text_value(to)), &statement,
                           error));
    if (sqlite3_step(statement) != SQLITE_DONE)
        return error_wrap(connection_failure(&connection, error), error, "copying %s", from);
    return file_sync(AT_FDCWD, to, error);
}
