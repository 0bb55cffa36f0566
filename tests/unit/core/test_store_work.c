/* What a request asks of the store must not grow with what is on record. SQLite counts the steps of
 * its programs, which does not depend on the machine or its load. */
#include "core/scratch.h"
#include "database/life.h"
#include "store/sqlite/connection.h"
#include "unit.h"

/* Each count starts afresh. */
static int take_count(const struct connection *connection, int counter) {
    int count = 0;
    for (size_t i = 0; i < connection->statement_count; i++)
        count += sqlite3_stmt_status(connection->statements[i].statement, counter, true);
    return count;
}

static int count_steps_with_more(struct store *store, unsigned sandboxes) {
    for (unsigned i = 0; i < sandboxes; i++)
        add_sandbox(store, OPERATION_SUCCEEDED);
    take_count(&sqlite_store(store)->writer, SQLITE_STMTSTATUS_VM_STEP);
    assert_int_equal(go_through_a_life(store), 0);
    return take_count(&sqlite_store(store)->writer, SQLITE_STMTSTATUS_VM_STEP);
}

TEST(requests_take_no_more_steps_with_more_on_record_and_nothing_is_prepared_twice) {
    AUTO(store_free) struct store *store = NULL;
    AUTO(transaction_end) struct transaction transaction = {0};
    assert_int_equal(store_open(*state, &store, NULL), 0);
    assert_int_equal(transaction_begin(store, STORE_LAZY, &transaction, NULL), 0);

    int with_few = count_steps_with_more(store, 2 * LIMIT);
    take_count(&sqlite_store(store)->writer, SQLITE_STMTSTATUS_REPREPARE);
    assert_in_range(count_steps_with_more(store, 50 * LIMIT), 1, with_few);
    assert_int_equal(take_count(&sqlite_store(store)->writer, SQLITE_STMTSTATUS_REPREPARE), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(requests_take_no_more_steps_with_more_on_record_and_nothing_is_prepared_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
