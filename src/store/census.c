#include "store/census.h"

#include "store/database.h"

int store_take_census(struct store *store, struct census *ret_census, struct error *error) {
    *ret_census = (struct census){0};
    ret_census->queued_operations = TRY(database_count(
        store, "SELECT count(*) FROM operations WHERE state = 'queued'", NO_VALUES, error));

    for (enum sandbox_state state = 0; state < SANDBOX_STATE_COUNT; state++)
        if (state != SANDBOX_DELETED)
            ret_census->sandboxes[state] =
                TRY(database_count(store, "SELECT count(*) FROM sandboxes WHERE state = $1",
                                   VALUES(text_value(sandbox_state_name(state))), error));
    return 0;
}
