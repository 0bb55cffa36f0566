/* What a database must provide. database.h and store.h say what each call promises. */
#pragma once

#include "store/database.h"

/* Each engine's own structure starts with this. */
struct store {
    const struct engine *engine;
};

/* Which other transactions one keeps out. An engine may keep out more. */
struct exclusion {
    bool all;
    const char *subject; /* with neither, only those that keep out all */
};

struct engine {
    bool is_shared;
    void (*free)(struct store *store);

    /* `rows` has its store set, and is closed even if this fails. */
    int (*open_rows)(struct rows *rows, const char *sql, struct values values, struct error *error);
    int (*next_row)(struct rows *rows, struct error *error);
    void (*close_rows)(struct rows *rows);
    int64_t (*integer)(struct rows *rows, int column);
    const char *(*text)(struct rows *rows, int column);

    int (*count_alone)(struct store *store, const char *sql, struct values values,
                       struct error *error);

    /* Whether the calling thread has a transaction. One that failed to begin may still be open. */
    bool (*in_transaction)(const struct store *store);
    int (*begin)(struct store *store, enum store_durability durability, struct exclusion exclusion,
                 struct error *error);

    /* These need one. */
    int (*lock)(struct store *store, const char *name, struct error *error);
    int (*run)(struct store *store, const char *sql, struct values values, struct error *error);
    int (*run_script)(struct store *store, const char *sql, struct error *error);
    int (*finish)(struct store *store, bool keep, struct error *error);
};

int transaction_begin_with(struct store *store, enum store_durability durability,
                           struct exclusion exclusion, struct transaction *ret_transaction,
                           struct error *error);

/* ---- migrations.c ---- */

/* Returns whether the schema is this version's, and fails if it is a newer one's. The table of
 * migrations must exist. */
int database_is_current(struct store *store, struct error *error);

/* Inside a transaction that keeps out all others: takes the steps that are missing, and returns
 * how many those were. */
int database_migrate(struct store *store, struct error *error);
