/* The store's flushes pass through a gate here, which counts them, and can hold or fail them. */
#include <sched.h>
#include <sys/syscall.h>

#include "core/scratch.h"
#include "store/sqlite/connection.h"
#include "unit.h"

#define PATIENCE (30 * SECOND)
#define CROWD 8

static struct {
    _Atomic int begun;
    _Atomic int allowed; /* those after this many wait */
    _Atomic int failing; /* this one fails */
} flushes;

#define AWAIT(condition)                                                  \
    for (struct deadline deadline = deadline_in(PATIENCE); !(condition);) \
    deadline_passed(deadline) ? abort() : (void)sched_yield()

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved */
int fdatasync(int fd) {
    int number = ++flushes.begun;
    AWAIT(number <= flushes.allowed);
    errno = EIO;
    return number == flushes.failing ? -1 : (int)syscall(SYS_fdatasync, fd);
}

int fsync(int fd) {
    return fdatasync(fd);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

struct writer {
    struct store *store;
    enum store_durability durability;
    bool rolls_back;
    struct digest key;
    pthread_t thread;
    _Atomic bool returned;
    int result;
};

static int add_key(struct writer *writer) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(writer->store, writer->durability, &transaction, NULL));
    TRY(store_add_api_key(writer->store, &writer->key, NULL));
    return writer->rolls_back ? 0 : transaction_commit(&transaction, NULL);
}

static void *write_key(void *argument) {
    struct writer *writer = argument;
    writer->result = add_key(writer);
    writer->returned = true;
    return NULL;
}

static void start(struct writer *writer, struct store *store) {
    writer->store = store;
    writer->key = digest_of_text(sandbox_id_generate().text);
    assert_int_equal(thread_start(write_key, writer, &writer->thread, NULL), 0);
}

static int join(struct writer *writer) {
    pthread_join(writer->thread, NULL);
    return writer->result;
}

static bool is_stored(const struct writer *writer) {
    int found = store_has_api_key(writer->store, &writer->key, NULL);
    assert_true(found >= 0);
    return found;
}

/* From then on flushes are counted, and held. */
static struct store *open_store(void **state) {
    struct store *store = NULL;
    flushes.allowed = INT_MAX;
    flushes.failing = 0;
    assert_int_equal(store_open(*state, &store, NULL), 0);
    flushes.begun = flushes.allowed = 0;
    return store;
}

static void close_store(struct store *store) {
    flushes.allowed = INT_MAX;
    store_free(store);
}

/* Has the crowd arrive during a first flush, and returns once the second has begun. */
static void gather(struct store *store, struct writer *crowd, unsigned count) {
    struct writer first = {0};
    start(&first, store);
    AWAIT(flushes.begun == 1);
    for (unsigned i = 0; i < count; i++)
        start(&crowd[i], store);
    AWAIT(sqlite_store(store)->arriving == count);

    flushes.allowed = 1;
    assert_int_equal(join(&first), 0);
    AWAIT(flushes.begun == 2);
}

TEST(a_reader_neither_waits_for_a_flush_nor_sees_what_it_is_to_make_durable) {
    struct store *store = open_store(state);
    struct writer writer = {0};
    start(&writer, store);
    AWAIT(flushes.begun == 1);
    assert_false(is_stored(&writer));
    assert_false(writer.returned);

    flushes.allowed = 1;
    assert_int_equal(join(&writer), 0);
    assert_true(is_stored(&writer));
    close_store(store);
}

TEST(writers_that_come_together_share_one_flush_and_none_returns_before_it) {
    struct store *store = open_store(state);
    struct writer crowd[CROWD] = {0};
    gather(store, crowd, CROWD);
    for (size_t i = 0; i < CROWD; i++)
        assert_false(crowd[i].returned || is_stored(&crowd[i]));

    flushes.allowed = INT_MAX;
    for (size_t i = 0; i < CROWD; i++) {
        assert_int_equal(join(&crowd[i]), 0);
        assert_true(is_stored(&crowd[i]));
    }
    assert_int_equal(flushes.begun, 2);
    close_store(store);
}

TEST(a_rollback_takes_nothing_from_the_others_of_its_group) {
    struct store *store = open_store(state);
    struct writer crowd[CROWD] = {0};
    for (size_t i = 0; i < CROWD; i++)
        crowd[i].rolls_back = i % 2;
    gather(store, crowd, CROWD);

    flushes.allowed = INT_MAX;
    for (size_t i = 0; i < CROWD; i++) {
        assert_int_equal(join(&crowd[i]), 0);
        assert_int_equal(is_stored(&crowd[i]), !crowd[i].rolls_back);
    }
    assert_int_equal(flushes.begun, 2);
    close_store(store);
}

TEST(a_flush_that_fails_is_reported_to_the_whole_group_and_the_next_one_works) {
    struct store *store = open_store(state);
    struct writer crowd[CROWD] = {0};
    flushes.failing = 2;
    gather(store, crowd, CROWD);

    flushes.allowed = INT_MAX;
    for (size_t i = 0; i < CROWD; i++) {
        assert_int_equal(join(&crowd[i]), -ERROR_INTERNAL);
        assert_false(is_stored(&crowd[i]));
    }

    struct writer next = {0};
    start(&next, store);
    assert_int_equal(join(&next), 0);
    assert_true(is_stored(&next));
    close_store(store);
}

TEST(a_group_is_bounded) {
    struct store *store = open_store(state);
    struct writer crowd[GROUP_SIZE_MAX + 1] = {0};
    gather(store, crowd, ARRAY_SIZE(crowd));

    flushes.allowed = INT_MAX;
    for (size_t i = 0; i < ARRAY_SIZE(crowd); i++)
        assert_int_equal(join(&crowd[i]), 0);
    assert_int_equal(flushes.begun, 3);
    close_store(store);
}

TEST(a_lazy_commit_is_not_flushed_and_a_durable_one_right_behind_it_is) {
    struct store *store = open_store(state);
    struct transaction lazy = {0};
    struct digest key = digest_of_text("lazy");
    struct writer durable = {0};
    assert_int_equal(transaction_begin(store, STORE_LAZY, &lazy, NULL), 0);
    assert_int_equal(store_add_api_key(store, &key, NULL), 0);
    start(&durable, store);
    AWAIT(sqlite_store(store)->arriving == 1);
    assert_int_equal(transaction_commit(&lazy, NULL), 0);
    assert_int_equal(store_has_api_key(store, &key, NULL), 1);

    AWAIT(flushes.begun == 1);
    assert_false(durable.returned);
    flushes.allowed = 1;
    assert_int_equal(join(&durable), 0);
    close_store(store);
}

TEST(nothing_is_written_by_a_transaction_that_sqlite_has_given_up) {
    struct store *store = open_store(state);
    struct transaction transaction = {0};
    struct digest key = digest_of_text("late");
    flushes.allowed = INT_MAX;
    assert_int_equal(transaction_begin(store, STORE_DURABLE, &transaction, NULL), 0);
    assert_true(database_run(store, "INSERT OR ROLLBACK INTO secrets VALUES ('name', NULL)",
                             NO_VALUES, NULL) < 0);

    assert_true(store_add_api_key(store, &key, NULL) < 0);
    assert_true(transaction_commit(&transaction, NULL) < 0);
    assert_int_equal(store_has_api_key(store, &key, NULL), 0);
    close_store(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_reader_neither_waits_for_a_flush_nor_sees_what_it_is_to_make_durable),
        SCRATCH_TEST(writers_that_come_together_share_one_flush_and_none_returns_before_it),
        SCRATCH_TEST(a_rollback_takes_nothing_from_the_others_of_its_group),
        SCRATCH_TEST(a_flush_that_fails_is_reported_to_the_whole_group_and_the_next_one_works),
        SCRATCH_TEST(a_group_is_bounded),
        SCRATCH_TEST(a_lazy_commit_is_not_flushed_and_a_durable_one_right_behind_it_is),
        SCRATCH_TEST(nothing_is_written_by_a_transaction_that_sqlite_has_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
