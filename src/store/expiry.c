#include "base/clock.h"
#include "store/database.h"

/* More than an agent remembers processes. */
#define SESSIONS_PER_SANDBOX 8192

int store_expire(struct store *store, int64_t ended_before, struct error *error) {
    struct values now = VALUES(integer_value(clock_wall()));
    TRY(database_run(store, "DELETE FROM receipts WHERE expires_at <= $1", now, error));
    TRY(database_run(store, "DELETE FROM sessions WHERE started = 0 AND expires_at <= $1", now,
                     error));
    TRY(database_run(store,
                     "DELETE FROM sessions WHERE id IN (SELECT id FROM (SELECT id, row_number()"
                     " OVER (PARTITION BY sandbox_id ORDER BY expires_at DESC) AS rank"
                     " FROM sessions WHERE sandbox_id IN (SELECT sandbox_id FROM sessions"
                     "  GROUP BY sandbox_id HAVING count(*) > $1)) AS ranked WHERE rank > $1)",
                     VALUES(integer_value(SESSIONS_PER_SANDBOX)), error));
    return database_run(store,
                        "DELETE FROM operations WHERE completed_at > 0 AND completed_at < $1",
                        VALUES(integer_value(ended_before)), error);
}
