#include "base/clock.h"
#include "store/database.h"
#include "store/sessions.h"

int store_expire(struct store *store, int64_t ended_before, struct error *error) {
    struct values now = VALUES(integer_value(clock_wall()));
    TRY(database_run(store, "DELETE FROM receipts WHERE expires_at <= $1", now, error));
    TRY(store_expire_sessions(store, error));
    return database_run(store,
                        "DELETE FROM operations WHERE completed_at > 0 AND completed_at < $1",
                        VALUES(integer_value(ended_before)), error);
}
