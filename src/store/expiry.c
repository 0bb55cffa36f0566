/* Removing old records. They are looked for outside any transaction, so that a search through
 * everything on record holds up no request, and are then removed a few at a time. */
#include "base/clock.h"
#include "store/database.h"
#include "store/sessions.h"

#define TURN_MAX 5 /* milliseconds for one transaction */

int database_expire(struct store *store, const char *query, struct values values,
                    const char *removal, int64_t bound, struct error *error) {
    AUTO(text_list_clear) struct text_list keys = {0};
    TRY(database_list(store, query, values, &keys, error));

    /* Durable, since only such a transaction gives those that wait their turn before it returns. */
    for (size_t done = 0; done < keys.count;) {
        AUTO(transaction_end) struct transaction transaction = {0};
        TRY(transaction_begin_on(store, STORE_DURABLE, "expiry", &transaction, error));
        struct deadline turn = deadline_in(TURN_MAX);
        do {
            const char *key = keys.items[done++];
            TRY(database_run(store, removal, VALUES(text_value(key), integer_value(bound)), error));
        } while (done < keys.count && !deadline_passed(turn));
        TRY(transaction_commit(&transaction, error));
    }
    return 0;
}

int store_expire(struct store *store, int64_t ended_before, struct error *error) {
    int64_t now = clock_wall();
    TRY(database_expire(store, "SELECT key FROM receipts WHERE expires_at <= $1",
                        VALUES(integer_value(now)),
                        "DELETE FROM receipts WHERE key = $1 AND expires_at <= $2", now, error));
    TRY(store_expire_sessions(store, error));
    TRY(database_expire(store, "SELECT id FROM volume_operations WHERE created_at < $1",
                        VALUES(integer_value(ended_before)),
                        "DELETE FROM volume_operations WHERE id = $1 AND created_at < $2",
                        ended_before, error));
    return database_expire(
        store, "SELECT id FROM operations WHERE completed_at > 0 AND completed_at < $1",
        VALUES(integer_value(ended_before)),
        "DELETE FROM operations WHERE id = $1 AND completed_at < $2", ended_before, error);
}
