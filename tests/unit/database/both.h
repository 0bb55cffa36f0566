/* Runs a program's tests on SQLite, and then on the PostgreSQL server whose URL is in
 * BERTH_TEST_POSTGRES. Each is a SCRATCH_TEST that gets its store from open_test_store(), and
 * main() returns RUN_ON_BOTH(tests). */
#pragma once

#include <libpq-fe.h>
#include <stdio.h>

#include "core/scratch.h"
#include "store/store.h"
#include "unit.h"

/* The program's own database, while its tests run on PostgreSQL. */
static char *test_database_url;

static inline bool run_directly(const char *url, const char *sql) {
    PGconn *connection = PQconnectdb(url);
    PGresult *result = PQexec(connection, sql);
    bool done =
        PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK;
    fputs(PQerrorMessage(connection), stderr);
    PQclear(result);
    PQfinish(connection);
    return done;
}

static inline int test_database_make(void **state) {
    (void)state;
    const char *server = getenv("BERTH_TEST_POSTGRES") ?: "";
    const char *slash = strrchr(server, '/');
    if (!slash)
        return -1;
    test_database_url = text_format("%.*s/unit_%d", (int)(slash - server), server, getpid());
    AUTO_FREE char *sql = text_format("CREATE DATABASE unit_%d", getpid());
    return run_directly(server, sql) ? 0 : -1;
}

static inline int test_database_remove(void **state) {
    (void)state;
    free(TAKE_POINTER(test_database_url));
    AUTO_FREE char *sql = text_format("DROP DATABASE unit_%d WITH (FORCE)", getpid());
    return run_directly(getenv("BERTH_TEST_POSTGRES"), sql) ? 0 : -1;
}

static inline void test_database_empty(void) {
    assert_true(run_directly(test_database_url,
                             "SET client_min_messages = warning;"
                             "DROP SCHEMA public CASCADE; CREATE SCHEMA public"));
}

/* A test's first is empty, and its later ones have the same records. */
static inline struct store *open_test_store(void **state) {
    AUTO_FREE char *mark = text_format("%s/emptied", (const char *)*state);
    if (test_database_url && !file_exists(AT_FDCWD, mark)) {
        test_database_empty();
        assert_int_equal(file_touch(AT_FDCWD, mark, NULL), 0);
    }

    struct store *store = NULL;
    struct error error;
    if ((test_database_url ? store_open_shared(test_database_url, &store, &error)
                           : store_open(*state, &store, &error)) < 0)
        fail_msg("%s", error.message);
    return store;
}

/* Returns a failure in CI. */
static inline int skip_postgres(void) {
    puts("SKIPPED on PostgreSQL: BERTH_TEST_POSTGRES names no server; scripts/test starts one");
    return getenv("CI") != NULL;
}

#define RUN_ON_POSTGRES(tests)                                                  \
    (getenv("BERTH_TEST_POSTGRES")                                              \
         ? cmocka_run_group_tests_name("PostgreSQL", tests, test_database_make, \
                                       test_database_remove)                    \
         : skip_postgres())

#define RUN_ON_BOTH(tests) \
    (cmocka_run_group_tests_name("SQLite", tests, NULL, NULL) || RUN_ON_POSTGRES(tests))
