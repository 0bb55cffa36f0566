/* What the two databases must do alike. */
#include "database/probes.h"

#define THREADS 24
#define TURNS 10

TEST(values_come_back_as_they_went_and_text_sorts_by_bytes) {
    AUTO(store_free) struct store *store = open_with_notes(state);
    const char *const sorted[] = {"", "'; DROP TABLE notes; --$1\\", "B", "_", "a", "é"};
    for (size_t i = ARRAY_SIZE(sorted); i-- > 0;)
        assert_int_equal(add_note(store, sorted[i], INT64_MAX - (int64_t)i), 0);

    AUTO(rows_close) struct rows rows = {0};
    int found = rows_open(store, "SELECT name, number, number > 0, $1 FROM notes ORDER BY name",
                          VALUES(text_value(NULL)), &rows, NULL);
    for (size_t i = 0; i < ARRAY_SIZE(sorted); i++, found = rows_next(&rows, NULL)) {
        assert_int_equal(found, 1);
        assert_string_equal(rows_text(&rows), sorted[i]);
        assert_int_equal(rows_integer(&rows), INT64_MAX - (int64_t)i);
        assert_int_equal(rows_integer(&rows), 1);
        assert_null(rows_text(&rows));
    }
    assert_int_equal(found, 0);
    assert_int_equal(database_count(store, "SELECT sum(position) FROM notes", NO_VALUES, NULL), 21);
}

TEST(each_sees_only_its_own_parts_and_no_literal_is_translated) {
    AUTO(store_free) struct store *store = open_with_notes(state);
    assert_int_equal(
        database_count(store, "SELECT 1" ON_SQLITE("+ 2") ON_POSTGRES("+ 4"), NO_VALUES, NULL),
        store_is_shared(store) ? 5 : 3);

    assert_int_equal(
        database_run_script(store, "INSERT INTO notes (name) VALUES ('it''s TEXT')", NULL), 0);
    assert_int_equal(database_count(store, "SELECT instr(name, 'TEXT') FROM notes WHERE name = $1",
                                    VALUES(text_value("it's TEXT")), NULL),
                     6);
}

TEST(a_transaction_sees_its_own_writes_through_nested_queries_and_can_be_undone) {
    AUTO(store_free) struct store *store = open_with_notes(state);
    AUTO(transaction_end) struct transaction transaction = {0};
    assert_int_equal(transaction_begin_on(store, STORE_LAZY, "a", &transaction, NULL), 0);
    for (int i = 0; i < 300; i++)
        assert_int_equal(add_note(store, NULL, i), 0);

    struct rows rows = {0};
    assert_int_equal(
        rows_open(store, "SELECT number FROM notes ORDER BY number", NO_VALUES, &rows, NULL), 1);
    assert_int_equal(count_notes(store), 300);
    assert_int_equal(rows_next(&rows, NULL), 1);
    assert_int_equal(rows_integer(&rows), 1);
    rows_close(&rows);

    assert_int_equal(add_note(store, "unsent", 0), 0);
    assert_true(transaction_begin(store, STORE_LAZY, &(struct transaction){0}, NULL) < 0);
    transaction_end(&transaction);
    assert_int_equal(count_notes(store), 0);
}

TEST(a_statement_that_runs_alone_gives_what_it_returns) {
    AUTO(store_free) struct store *store = open_with_notes(state);
    const char *sql = "UPDATE notes SET number = number + 1 WHERE name = $1 RETURNING number";
    assert_int_equal(add_note(store, "a", 6), 0);
    assert_int_equal(database_count_alone(store, sql, VALUES(text_value("a")), NULL), 7);
    assert_int_equal(database_count_alone(store, sql, VALUES(text_value("b")), NULL), 0);
}

static int increment(struct store *store, int way) {
    AUTO(transaction_end) struct transaction transaction = {0};
    if (way == 0)
        TRY(transaction_begin(store, STORE_DURABLE, &transaction, NULL));
    else
        TRY(transaction_begin_on(store, STORE_LAZY, way == 1 ? "counter" : "other", &transaction,
                                 NULL));
    if (way == 2)
        TRY(transaction_lock(store, "counter", NULL));

    int number = TRY(database_count(store, "SELECT number FROM notes", NO_VALUES, NULL));
    TRY(database_run(store, "UPDATE notes SET number = $1", VALUES(integer_value(number + 1)),
                     NULL));
    return transaction_commit(&transaction, NULL);
}

static void *keep_incrementing(void *store) {
    for (int i = 0; i < TURNS; i++)
        increment(store, i % 3);
    return NULL;
}

TEST(no_update_is_lost_among_all_ways_to_lock) {
    AUTO(store_free) struct store *store = open_with_notes(state);
    assert_int_equal(add_note(store, "counter", 0), 0);

    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(thread_start(keep_incrementing, store, &threads[i], NULL), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(database_count(store, "SELECT number FROM notes", NO_VALUES, NULL),
                     THREADS * TURNS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(values_come_back_as_they_went_and_text_sorts_by_bytes),
        SCRATCH_TEST(each_sees_only_its_own_parts_and_no_literal_is_translated),
        SCRATCH_TEST(a_transaction_sees_its_own_writes_through_nested_queries_and_can_be_undone),
        SCRATCH_TEST(a_statement_that_runs_alone_gives_what_it_returns),
        SCRATCH_TEST(no_update_is_lost_among_all_ways_to_lock),
    };
    return RUN_ON_BOTH(tests);
}
