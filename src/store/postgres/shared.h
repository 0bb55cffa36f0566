/* The store on PostgreSQL, for the files of this folder and for store/transfer.c. */
#pragma once

#include "store/engine.h"
#include "store/postgres/pool.h"

struct shared_store {
    struct store base;
    char *url;
    struct link_pool pool;
    struct link_pool reserved; /* one link, for statements that run alone */
    sem_t transaction_places;
};

static inline struct shared_store *shared_store(struct store *store) {
    return (struct shared_store *)store;
}

/* ---- engine.c ---- */

/* Neither connects nor migrates. */
int shared_new(const char *url, struct store **ret_store, struct error *error);

/* Return whether anything has ever used the database, and whether Berth has. */
int shared_has_tables(struct store *store, struct error *error);
int shared_has_schema(struct store *store, struct error *error);

/* Inside a transaction that keeps out all others. */
int shared_migrate(struct store *store, struct error *error);

/* Outside a transaction: one statement. It is tried once more if it is `repeatable` and its link
 * turns out to have been dead. `ret_result` may be NULL. */
int shared_ask(struct link_pool *pool, const char *sql, struct values values, bool repeatable,
               PGresult **ret_result, struct error *error);

/* ---- transaction.c, most of it for struct engine ---- */

bool shared_in_transaction(const struct store *store);
int shared_begin(struct store *store, enum store_durability durability, struct exclusion exclusion,
                 struct error *error);
int shared_lock(struct store *store, const char *name, struct error *error);
int shared_run(struct store *store, const char *sql, struct values values, struct error *error);
int shared_run_script(struct store *store, const char *sql, struct error *error);
int shared_finish(struct store *store, bool keep, struct error *error);

int shared_query(const char *sql, struct values values, PGresult **ret_result, struct error *error);
void shared_notify_after_commit(const char *channel, const char *payload);

enum long_work {
    LONG_CHANGE,   /* keeps out all others */
    LONG_SNAPSHOT, /* keeps out none, only reads, and sees one moment throughout */
};

/* A transaction whose statements, and the pauses between them, may take minutes. */
int shared_begin_long(struct store *store, enum long_work work, struct transaction *ret_transaction,
                      struct error *error);

#define NOTIFY "SELECT pg_notify($1, $2)"
