#include "base/memory.h"
#include "store/postgres/shared.h"

int shared_ask(struct link_pool *pool, const char *sql, struct values values, bool repeatable,
               PGresult **ret_result, struct error *error) {
    for (;; repeatable = false) {
        struct link *link = NULL;
        bool used = TRY(link_pool_take(pool, clock_monotonic(), &link, error));
        link_queue(link, sql, values);
        int result = link_settle(link, ret_result, error);

        bool was_dead = used && link->lost && !link->silent;
        link_pool_give(pool, link);
        if (result >= 0 || !was_dead || !repeatable)
            return result;
    }
}

/* The rows hold no link, so a thread can have any number open. */
static int open_rows(struct rows *rows, const char *sql, struct values values,
                     struct error *error) {
    rows->row = -1;
    if (shared_in_transaction(rows->store))
        return shared_query(sql, values, &rows->result, error);
    return shared_ask(&shared_store(rows->store)->pool, sql, values, text_after(sql, "SELECT"),
                      &rows->result, error);
}

static int next_row(struct rows *rows, struct error *error) {
    (void)error;
    return ++rows->row < PQntuples(rows->result);
}

static void close_rows(struct rows *rows) {
    PQclear(rows->result);
}

static const char *text(struct rows *rows, int column) {
    return PQgetisnull(rows->result, rows->row, column)
               ? NULL
               : PQgetvalue(rows->result, rows->row, column);
}

static int64_t integer(struct rows *rows, int column) {
    const char *digits = text(rows, column) ?: "0";
    return text_equal(digits, "t") ? 1 : strtoll(digits, NULL, 10);
}

static int count_alone(struct store *store, const char *sql, struct values values,
                       struct error *error) {
    AUTO(rows_close) struct rows rows = {.store = store};
    TRY(shared_ask(&shared_store(store)->reserved, sql, values, false, &rows.result, error));
    return PQntuples(rows.result) > 0 ? (int)integer(&rows, 0) : 0;
}

static void free_store(struct store *base) {
    struct shared_store *store = shared_store(base);
    link_pool_clear(&store->pool);
    link_pool_clear(&store->reserved);
    sem_destroy(&store->transaction_places);
    free(store->url);
    free(store);
}

static const struct engine engine = {
    .is_shared = true,
    .free = free_store,
    .open_rows = open_rows,
    .next_row = next_row,
    .close_rows = close_rows,
    .integer = integer,
    .text = text,
    .count_alone = count_alone,
    .in_transaction = shared_in_transaction,
    .begin = shared_begin,
    .lock = shared_lock,
    .run = shared_run,
    .run_script = shared_run_script,
    .finish = shared_finish,
};

int shared_new(const char *url, struct store **ret_store, struct error *error) {
    char *checked = NULL;
    TRY(link_check_url(url, &checked, error));

    struct shared_store *store = NEW(struct shared_store);
    store->base.engine = &engine;
    store->url = checked;
    link_pool_start(&store->pool, store->url, POOL_LINKS_MAX);
    link_pool_start(&store->reserved, store->url, 1);
    sem_init(&store->transaction_places, 0, POOL_TRANSACTIONS_MAX);
    *ret_store = &store->base;
    return 0;
}

int shared_has_tables(struct store *store, struct error *error) {
    return database_count(store,
                          "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()",
                          NO_VALUES, error);
}

/* Many programs have a table of migrations, so this looks for one of Berth's own. */
int shared_has_schema(struct store *store, struct error *error) {
    return database_count(store,
                          "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()"
                          " AND tablename = 'credential_holders'",
                          NO_VALUES, error);
}

int shared_migrate(struct store *store, struct error *error) {
    if (!TRY(shared_has_schema(store, error))) {
        if (TRY(shared_has_tables(store, error)))
            return error_set(error, ERROR_CONFLICT,
                             "the database has another program's tables; give Berth an empty one");
        TRY(database_run_script(store, translation_functions, error));
    }
    return database_migrate(store, error);
}

/* Most starts find nothing to do, and so hold up nobody. */
static int prepare(struct store *store, struct error *error) {
    if (TRY(shared_has_schema(store, error)) && TRY(database_is_current(store, error)))
        return 0;

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(shared_begin_long(store, LONG_CHANGE, &transaction, error));
    TRY(shared_migrate(store, error));
    return transaction_commit(&transaction, error);
}

int store_open_shared(const char *url, struct store **ret_store, struct error *error) {
    AUTO(store_free) struct store *store = NULL;
    TRY(shared_new(url, &store, error));
    TRY(error_wrap(prepare(store, error), error, "opening the store on PostgreSQL"));
    *ret_store = TAKE_POINTER(store);
    return 0;
}
