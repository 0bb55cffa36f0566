/* The lease's file, as servers write it and keepers read it. */
#include <stdatomic.h>

#include "../runtime/checks.h"
#include "base/file.h"
#include "base/thread.h"
#include "vmm/lease.h"

#define BOOT_ID_OFFSET 16

static char *folder;
static struct lease *lease;
static int file; /* opened once, as a keeper's is */

static int set_up(void **state __attribute__((unused))) {
    folder = text_format("%s/berth-test-XXXXXX", getenv("BERTH_TEST_DIR") ?: "/var/tmp");
    assert_non_null(mkdtemp(folder));
    MUST(lease_open(folder, &lease, &error));
    AUTO_FREE char *path = text_format("%s/" LEASE_FILE, folder);
    file = MUST(file_open(AT_FDCWD, path, O_RDWR, &error));
    return 0;
}

static int tear_down(void **state __attribute__((unused))) {
    close(file);
    lease_free(lease);
    MUST(file_remove_tree(AT_FDCWD, folder, &error));
    free(folder);
    return 0;
}

static void expect_deadline(int64_t expected) {
    int64_t deadline = -1;
    assert_true(lease_read(file, &deadline));
    assert_int_equal(deadline, expected);
    assert_int_equal(lease_is_held(lease), expected > lease_now());
}

static void restart_server(void) {
    lease_free(lease);
    MUST(lease_open(folder, &lease, &error));
}

static void a_new_lease_is_endless(void **state __attribute__((unused))) {
    expect_deadline(LEASE_ENDLESS);
}

static void the_next_server_keeps_the_deadline_and_the_file(void **state __attribute__((unused))) {
    int64_t deadline = lease_now() + HOUR;
    MUST(lease_extend(lease, deadline, &error));
    restart_server();
    expect_deadline(deadline);

    lease_lapse(lease);
    restart_server();
    expect_deadline(0);

    MUST(lease_waive(folder, &error));
    restart_server();
    expect_deadline(LEASE_ENDLESS);
}

static void a_deadline_from_another_boot_means_nothing(void **state __attribute__((unused))) {
    lease_lapse(lease);
    MUST(file_write_at(file, "another", 7, BOOT_ID_OFFSET, &error));
    restart_server();
    expect_deadline(LEASE_ENDLESS);
}

static void a_part_of_a_deadline_is_not_believed(void **state __attribute__((unused))) {
    lease_lapse(lease);
    MUST(file_write_at(file, "\x7f", 1, 5, &error));
    int64_t deadline = 42;
    assert_false(lease_read(file, &deadline));
    assert_int_equal(deadline, 42);
}

static _Atomic bool written;

static void *alternate(void *unused) {
    for (int i = 0; i < 20000; i++)
        lease_extend(lease, i % 2 ? LEASE_ENDLESS : 0, NULL);
    written = true;
    return unused;
}

static void a_reader_sees_only_deadlines_that_were_written(void **state __attribute__((unused))) {
    pthread_t writer;
    MUST(thread_start(alternate, NULL, &writer, &error));
    size_t strange = 0;
    do {
        int64_t deadline = 0;
        lease_read(file, &deadline);
        strange += deadline != 0 && deadline != LEASE_ENDLESS;
    } while (!written);
    pthread_join(writer, NULL);
    assert_int_equal(strange, 0);
}

#define LEASED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        LEASED(a_new_lease_is_endless),
        LEASED(the_next_server_keeps_the_deadline_and_the_file),
        LEASED(a_deadline_from_another_boot_means_nothing),
        LEASED(a_part_of_a_deadline_is_not_believed),
        LEASED(a_reader_sees_only_deadlines_that_were_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
