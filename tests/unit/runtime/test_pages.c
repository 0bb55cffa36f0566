/* Which pages are saved, how they are laid out again, and what a failed save leaves. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "rig.h"
#include "vmm/prefetch.h"
#include "vmm/qemu_layer.h"

#define PAGE (4 * KIB)

static struct stat status_of(const char *name) {
    struct stat status;
    assert_int_equal(stat(rig_path_of(name), &status), 0);
    return status;
}

static void expect_next(const struct page_set *set, struct page_run *run, struct page_run wanted) {
    assert_int_equal(page_set_next(set, run), wanted.length > 0);
    assert_memory_equal(run, &wanted, sizeof wanted);
}

static void expect_run(const struct shim_run *run, struct shim_run wanted) {
    assert_memory_equal(run, &wanted, sizeof wanted);
}

TEST(runs_cross_words_and_stop_at_the_end_of_memory) {
    AUTO(page_set_clear) struct page_set set = page_set_new(MIB);
    page_set_add(&set, 1, 1);
    page_set_add(&set, 63 * PAGE, 66 * PAGE);
    page_set_add(&set, MIB - PAGE, MIB);

    struct page_run run = {0};
    expect_next(&set, &run, (struct page_run){0, PAGE, 0});
    expect_next(&set, &run, (struct page_run){63 * PAGE, 66 * PAGE, PAGE});
    expect_next(&set, &run, (struct page_run){MIB - PAGE, PAGE, 67 * PAGE});
    expect_next(&set, &run, (struct page_run){MIB, 0, 68 * PAGE});
}

TEST(a_layer_over_all_of_memory_leaves_the_base_its_first_page) {
    AUTO(page_set_clear) struct page_set set = page_set_new(MIB);
    page_set_add(&set, 0, MIB);

    for (size_t page = PAGE; page <= 64 * KIB; page *= 4) {
        size_t count = 0;
        AUTO_FREE struct shim_run *runs = layer_plan(&set, page, &count);
        assert_int_equal(count, 2);
        expect_run(&runs[0], (struct shim_run){0, page, 0, false});
        expect_run(&runs[1], (struct shim_run){page, MIB - page, page, true});
    }
}

TEST(runs_that_are_out_of_line_with_the_hosts_pages_are_copied) {
    AUTO(page_set_clear) struct page_set set = page_set_new(MIB);
    page_set_add(&set, 64 * KIB, 16 * KIB);
    page_set_add(&set, 128 * KIB, PAGE);
    page_set_add(&set, 256 * KIB, 16 * KIB);

    size_t count = 0;
    AUTO_FREE struct shim_run *runs = layer_plan(&set, 16 * KIB, &count);
    assert_int_equal(count, 3);
    expect_run(&runs[0], (struct shim_run){64 * KIB, 16 * KIB, 0, true});
    expect_run(&runs[1], (struct shim_run){128 * KIB, PAGE, 16 * KIB, false});
    expect_run(&runs[2], (struct shim_run){256 * KIB, 16 * KIB, 20 * KIB, false});
}

TEST(of_too_many_runs_the_longest_are_mapped) {
    const size_t short_runs = 2 * (size_t)LAYER_MAPPINGS_MAX;
    AUTO(page_set_clear) struct page_set set = page_set_new(128 * MIB);
    for (size_t i = 1; i <= short_runs; i++)
        page_set_add(&set, 2 * i * PAGE, PAGE);
    page_set_add(&set, 127 * MIB, MIB);

    size_t count = 0;
    size_t mapped = 0;
    AUTO_FREE struct shim_run *runs = layer_plan(&set, PAGE, &count);
    for (size_t i = 0; i < count; i++)
        mapped += runs[i].mapped ? runs[i].length : 0;
    assert_int_equal(count, short_runs + 1);
    assert_int_equal(mapped, MIB + (LAYER_MAPPINGS_MAX - 1) * PAGE);
}

static void save_a_restored_vm(const char *name) {
    rig_make_base();
    MUST(rig_restore("base", &error));
    MUST(vm_resume(rig.vm, &error));
    MUST(rig_save(name, &error));
    rig_end_vm();
}

TEST(vms_from_one_save_link_to_one_merged_file) {
    save_a_restored_vm("saved");
    rig.plan.shared = rig_path_of("shared");
    assert_false(vm_shared_is_used(rig.plan.shared));

    MUST(rig_restore("saved", &error));
    ino_t merged = status_of("vm/memory").st_ino;
    assert_true(vm_shared_is_used(rig.plan.shared));
    MUST(vm_resume(rig.vm, &error));
    rig_end_vm();
    assert_false(vm_shared_is_used(rig.plan.shared));
    assert_int_equal(status_of("shared/memory").st_ino, merged);

    MUST(rig_restore("saved", &error));
    rig_expect_in_journal("found state 2 and memory ab\n");
    assert_int_equal(status_of("vm/memory").st_ino, merged);
}

TEST(a_vm_can_be_saved_after_all_that_it_came_from_is_gone) {
    save_a_restored_vm("saved");
    rig.plan.shared = rig_path_of("shared");
    MUST(rig_restore("saved", &error));
    MUST(file_remove_tree(AT_FDCWD, rig_path_of("saved"), &error));
    MUST(file_remove_tree(AT_FDCWD, rig.plan.shared, &error));

    MUST(vm_resume(rig.vm, &error));
    MUST(rig_save("once", &error));
    MUST(rig_save("twice", &error));
    rig_end_vm();

    MUST(rig_restore("twice", &error));
    rig_expect_in_journal("found state 3 and memory abc\n");
}

TEST(saved_pages_of_the_wrong_length_are_refused_and_not_shared) {
    save_a_restored_vm("saved");
    rig.plan.shared = rig_path_of("shared");
    assert_int_equal(truncate(rig_path_of("saved/pages"), 1), 0);

    AUTO_FREE char *message = text_format(
        "restoring a VM: the saved pages are 1 bytes long, not %ld", sysconf(_SC_PAGESIZE));
    MUST_FAIL(rig_restore("saved", &error), ERROR_PRECONDITION, message);
    assert_int_equal(rmdir(rig.plan.shared), 0);
}

static void fail_to_save(void) {
    rig_order("overflow PUT /snapshot/create");
    MUST_FAIL(rig_save("failed", &error), ERROR_INTERNAL,
              "saving the VM: Firecracker refused PUT /snapshot/create with 400: No space left on "
              "device");
    rig_order("");
    assert_int_equal(rmdir(rig_path_of("failed")), 0);
    assert_int_equal(status_of("vm/memory-output").st_blocks, 0);
    MUST(vm_resume(rig.vm, &error));
}

TEST(a_failed_save_of_a_booted_vm_keeps_no_space_and_loses_no_page) {
    MUST(rig_boot(&error));
    fail_to_save();
    MUST(rig_save("whole", &error));
    assert_true(status_of("vm/memory-output").st_blocks * 512 < (off_t)MIB);
    MUST(vm_resume(rig.vm, &error));
    MUST(rig_save("saved", &error));
    rig_end_vm();

    MUST(rig_restore("saved", &error));
    rig_expect_in_journal("found state 3 and memory abc\n");
}

TEST(a_failed_save_of_a_restored_vm_keeps_no_space_and_loses_no_page) {
    save_a_restored_vm("first");
    MUST(rig_restore("first", &error));
    MUST(vm_resume(rig.vm, &error));
    fail_to_save();
    MUST(rig_save("saved", &error));
    rig_end_vm();

    MUST(rig_restore("saved", &error));
    rig_expect_in_journal("found state 4 and memory abcd\n");
}

static bool is_cached(int fd, uint64_t offset) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    void *mapping = mmap(NULL, page, PROT_READ, MAP_SHARED, fd, (off_t)(offset / page * page));
    unsigned char state = 0;
    assert_int_equal(mincore(mapping, page, &state), 0);
    munmap(mapping, page);
    return state & 1;
}

TEST(what_one_vm_touched_of_its_base_is_read_ahead_and_no_more) {
    const uint64_t size = rig.plan.resources.memory_mib * MIB;
    rig_make_base();
    MUST(rig_restore("base", &error));
    prefetch_learn(rig.vm, rig_path_of("notes"));
    rig_end_vm();

    AUTO_CLOSE int notes = MUST(directory_open(AT_FDCWD, rig_path_of("notes"), &error));
    AUTO(page_set_clear) struct page_set set = page_set_new(size);
    struct page_run first = {0};
    MUST(page_set_load(&set, notes, &error));
    assert_true(page_set_next(&set, &first));

    /* A filesystem in memory drops nothing. */
    AUTO_CLOSE int memory = MUST(file_open(AT_FDCWD, rig_path_of("base/memory"), O_RDONLY, &error));
    assert_int_equal(fsync(memory), 0);
    assert_int_equal(posix_fadvise(memory, 0, 0, POSIX_FADV_DONTNEED), 0);
    if (is_cached(memory, first.offset))
        skip();

    prefetch_begin(rig.plan.base, size, rig_path_of("notes"));
    for (struct deadline deadline = SOON; !is_cached(memory, first.offset); poll(NULL, 0, 1))
        assert_false(deadline_passed(deadline));
    assert_false(is_cached(memory, size - PAGE));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_cross_words_and_stop_at_the_end_of_memory),
        cmocka_unit_test(a_layer_over_all_of_memory_leaves_the_base_its_first_page),
        cmocka_unit_test(runs_that_are_out_of_line_with_the_hosts_pages_are_copied),
        cmocka_unit_test(of_too_many_runs_the_longest_are_mapped),
        RIGGED(what_one_vm_touched_of_its_base_is_read_ahead_and_no_more),
        RIGGED(vms_from_one_save_link_to_one_merged_file),
        RIGGED(a_vm_can_be_saved_after_all_that_it_came_from_is_gone),
        RIGGED(saved_pages_of_the_wrong_length_are_refused_and_not_shared),
        RIGGED(a_failed_save_of_a_booted_vm_keeps_no_space_and_loses_no_page),
        RIGGED(a_failed_save_of_a_restored_vm_keeps_no_space_and_loses_no_page),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
