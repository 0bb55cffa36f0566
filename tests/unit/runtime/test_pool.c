/* The cgroup that limits the memory of all of a server's VMs together. */
#include <pthread.h>

#include "rig.h"
#include "vmm/counters.h"

#define ROUNDS 50

static void need_cgroups(void) {
    if (rig.host.no_cgroups.code != ERROR_NONE)
        skip();
}

static int touch_all_memory(struct error *error) {
    rig_order("gorge GET /");
    return vm_resume(rig.vm, error);
}

TEST(room_shrinks_by_what_vms_really_take) {
    need_cgroups();
    rig.host.memory_limit_mib = 192;
    assert_int_equal(host_memory_room(&rig.host), 192 * MIB);

    MUST(rig_boot(&error));
    assert_in_range(host_memory_room(&rig.host), 128 * MIB, 192 * MIB);
    MUST(touch_all_memory(&error));
    assert_in_range(host_memory_room(&rig.host), 1, 64 * MIB);
}

TEST(a_vmm_that_passes_the_limit_is_killed_and_known_to_have_been) {
    need_cgroups();
    rig.host.memory_limit_mib = 96;
    MUST(rig_boot(&error));
    assert_false(vm_ran_out_of_memory(rig.vm));

    /* With swap, it may be paged out instead. */
    struct error error;
    if (touch_all_memory(&error) >= 0 && COUNTERS_SUM("/proc", "meminfo", "SwapTotal:") > 0)
        skip();
    assert_true(vm_ran_out_of_memory(rig.vm));
}

TEST(a_vmm_that_is_killed_otherwise_did_not_run_out_of_memory) {
    MUST(rig_boot(&error));
    MUST(process_end(&rig.vm->vmm, &error));
    assert_false(vm_ran_out_of_memory(rig.vm));
}

static int come_and_go(const char *name, uint64_t pool_limit, struct error *error) {
    AUTO(text_list_clear) struct text_list paths = {0};
    cgroup_paths(&rig.host.cgroups, name, &paths);
    int result = cgroup_create(&rig.host.cgroups, &paths,
                               &(struct cgroup_limits){64 * MIB, 100, 16, pool_limit}, error);
    TRY(cgroup_remove(&paths, error));
    return result;
}

TEST(a_limit_below_what_is_held_leaves_no_room_but_kills_nothing) {
    need_cgroups();
    MUST(rig_boot(&error));
    MUST(touch_all_memory(&error));

    rig.host.memory_limit_mib = 64;
    MUST(come_and_go("other", 64 * MIB, &error));
    assert_true(host_memory_room(&rig.host) < 0);
    MUST(vm_resume(rig.vm, &error));
}

struct visitor {
    const char *name;
    struct error error;
};

static void *visit(void *argument) {
    struct visitor *visitor = argument;
    for (int i = 0; i < ROUNDS && come_and_go(visitor->name, 64 * MIB, &visitor->error) >= 0; i++)
        continue;
    return NULL;
}

TEST(vms_come_and_go_at_once_and_the_last_takes_the_pool) {
    need_cgroups();
    struct visitor visitors[] = {{.name = "one"}, {.name = "two"}, {.name = "three"}};
    pthread_t threads[ARRAY_SIZE(visitors)];
    for (size_t i = 0; i < ARRAY_SIZE(visitors); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, visit, &visitors[i]), 0);
    for (size_t i = 0; i < ARRAY_SIZE(visitors); i++)
        pthread_join(threads[i], NULL);

    for (size_t i = 0; i < ARRAY_SIZE(visitors); i++)
        assert_string_equal(visitors[i].error.message, "");
    rig_expect_nothing_left();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIGGED(room_shrinks_by_what_vms_really_take),
        RIGGED(a_vmm_that_passes_the_limit_is_killed_and_known_to_have_been),
        RIGGED(a_vmm_that_is_killed_otherwise_did_not_run_out_of_memory),
        RIGGED(a_limit_below_what_is_held_leaves_no_room_but_kills_nothing),
        RIGGED(vms_come_and_go_at_once_and_the_last_takes_the_pool),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
