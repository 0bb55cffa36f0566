/* Reading and adding operations' rows, for the files of store/. */
#pragma once

#include "store/database.h"

#define OPERATION_COLUMNS                                                                \
    "id, kind, sandbox_id, cause, snapshot_id, children, created_at, state, from_state," \
    " attempts, outcome, already_completed, failure, started_at, completed_at, updated_at"

int rows_operation(struct rows *rows, struct operation *operation, struct error *error);

/* It waits for its sandbox's node if it is `routed`, and otherwise for the single host. */
int database_add_operation(struct store *store, const struct operation *operation, bool routed,
                           struct error *error);
