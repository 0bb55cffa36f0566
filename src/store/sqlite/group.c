/* Transactions, and how those that come together share a flush.
 *
 * A transaction holds the writer's lock, so they run one after another. One of SQLite's
 * transactions holds a group of ours. When a durable one ends while other threads wait to begin, it
 * leaves SQLite's open and becomes a member of the group. The next runs as a savepoint in it, and
 * so can be rolled back alone. The one that finds nobody waiting, or the group full, commits for
 * all and tells the members how that went. Threads that arrive during that flush make up the next
 * group; nobody ever waits for company.
 *
 * A transaction sees what the earlier members of its group wrote. So even one that is rolled back
 * does not return before the group is committed, and if that fails they all do. */
#include <semaphore.h>

#include "store/sqlite/connection.h"

struct member {
    SLIST_ENTRY(member) links;
    sem_t settled;
    struct error failure;
};

static _Thread_local const struct store *open_store;

bool group_in_transaction(const struct store *store) {
    return open_store == store;
}

int group_check(struct sqlite_store *store, struct error *error) {
    if (sqlite3_get_autocommit(store->writer.handle))
        return error_set(error, ERROR_INTERNAL, "the store failed: a write was given up");
    return 0;
}

static int run(struct sqlite_store *store, const char *sql, struct error *error) {
    sqlite3_stmt *statement = NULL;
    TRY(connection_prepare(&store->writer, sql, NO_VALUES, &statement, error));
    int result =
        sqlite3_step(statement) == SQLITE_DONE ? 0 : connection_failure(&store->writer, error);
    sqlite3_reset(statement);
    return result;
}

static int begin_group(struct sqlite_store *store, enum store_durability durability,
                       struct error *error) {
    if (store->durability != durability)
        TRY(connection_run_script(&store->writer,
                                  durability == STORE_LAZY ? "PRAGMA synchronous = NORMAL"
                                                           : "PRAGMA synchronous = FULL",
                                  error));
    store->durability = durability;
    return run(store, "BEGIN IMMEDIATE", error);
}

int group_join(struct store *base, enum store_durability durability, struct exclusion exclusion,
               struct error *error) {
    (void)exclusion;
    struct sqlite_store *store = sqlite_store(base);
    if (open_store)
        return error_set(error, ERROR_INTERNAL, "a transaction was begun inside another");

    store->arriving++;
    pthread_mutex_lock(&store->writer.lock);
    store->arriving--;
    open_store = base;
    return store->member_count > 0 ? run(store, "SAVEPOINT member", error)
                                   : begin_group(store, durability, error);
}

/* Ends SQLite's transaction: with a commit, unless `failure` already says why not. */
static void end_group(struct sqlite_store *store, bool keep, struct error *failure) {
    if (keep && failure->code == ERROR_NONE)
        run(store, "COMMIT", failure);

    /* To carry on inside it would be to commit later what was reported as undone. */
    if (!sqlite3_get_autocommit(store->writer.handle) && run(store, "ROLLBACK", NULL) < 0)
        abort();

    for (struct member *member; (member = SLIST_FIRST(&store->members));) {
        SLIST_REMOVE_HEAD(&store->members, links);
        member->failure = *failure;
        sem_post(&member->settled);
    }
    store->member_count = 0;
}

static int end_own_part(struct sqlite_store *store, bool keep, struct error *error) {
    TRY(group_check(store, error));
    if (store->member_count == 0)
        return 0;
    if (!keep)
        TRY(run(store, "ROLLBACK TO member", error));
    return run(store, "RELEASE member", error);
}

int group_leave(struct store *base, bool keep, struct error *error) {
    struct sqlite_store *store = sqlite_store(base);
    struct member own = {0};
    open_store = NULL;

    bool sound = end_own_part(store, keep, &own.failure) >= 0;
    bool has_writes = keep || store->member_count > 0;
    if (sound && has_writes && store->durability == STORE_DURABLE && store->arriving > 0 &&
        store->member_count + 1 < GROUP_SIZE_MAX) {
        sem_init(&own.settled, 0, 0);
        SLIST_INSERT_HEAD(&store->members, &own, links);
        store->member_count++;
        pthread_mutex_unlock(&store->writer.lock);
        while (sem_wait(&own.settled) < 0) {
        }
        sem_destroy(&own.settled);
    } else {
        end_group(store, has_writes, &own.failure);
        pthread_mutex_unlock(&store->writer.lock);
    }
    return own.failure.code == ERROR_NONE ? 0 : error_copy(error, &own.failure);
}
