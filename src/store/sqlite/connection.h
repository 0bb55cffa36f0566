/* The store's connections to SQLite.
 *
 * One connection writes, and several only read. SQLite shows a commit to other connections once it
 * is flushed, and not before. So readers neither wait for a flush nor see what it is to make safe.
 */
#pragma once

#include <sqlite3.h>
#include <sys/queue.h>

#include "base/thread.h"
#include "store/engine.h"
#include "store/transfer.h"

#define STATEMENTS_MAX 1024
#define READER_COUNT 4

/* Bounds how long the first transaction of a group waits for the work of the others. */
#define GROUP_SIZE_MAX 32

struct connection {
    pthread_mutex_t lock; /* recursive; guards the rest */
    sqlite3 *handle;
    size_t statement_count;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } statements[STATEMENTS_MAX];
};

struct sqlite_store {
    struct store base;
    struct connection writer;
    struct connection readers[READER_COUNT];
    _Atomic unsigned next_reader; /* the one to wait for when all are in use */
    _Atomic unsigned arriving;    /* threads that wait for the writer, to begin a transaction */

    /* The writer's lock guards these, which group.c explains. */
    enum store_durability durability;
    SLIST_HEAD(, member) members;
    unsigned member_count;
};

static inline struct sqlite_store *sqlite_store(struct store *store) {
    return (struct sqlite_store *)store;
}

/* `connection` starts zeroed, and must be closed even if this fails. */
int connection_open(struct connection *connection, const char *path, bool writes,
                    struct error *error);
void connection_close(struct connection *connection);

/* The rest need the connection's lock. */

/* Gives the statement with its values bound. It must be reset before the lock is let go. */
int connection_prepare(struct connection *connection, const char *sql, struct values values,
                       sqlite3_stmt **ret_statement, struct error *error);

int connection_run_script(struct connection *connection, const char *sql, struct error *error);

/* Yields the error of the call that has just failed. */
int connection_failure(struct connection *connection, struct error *error);

/* ---- group.c ---- */

/* For struct engine. */
bool group_in_transaction(const struct store *store);
int group_join(struct store *base, enum store_durability durability, struct exclusion exclusion,
               struct error *error);
int group_leave(struct store *base, bool keep, struct error *error);

/* Fails if an error has made SQLite give up the calling thread's transaction. */
int group_check(struct sqlite_store *store, struct error *error);
