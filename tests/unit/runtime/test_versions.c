/* Which releases of a VMM are used, and whose snapshots each may read. */
#include "checks.h"
#include "vmm/helpers.h"
#include "vmm/runtime.h"

static char *stand_in;

static int probe(const struct runtime *runtime, const char *banner, struct vmm *ret_vmm,
                 struct error *error) {
    *ret_vmm = (struct vmm){runtime, architecture_of_host(), .kvm = false};
    setenv("STAND_IN_VERSION", banner, 1);
    return vmm_probe(ret_vmm, stand_in, error);
}

static void expect_refusal(const struct runtime *runtime, const char *banner, const char *reason) {
    AUTO(vmm_clear) struct vmm vmm = {0};
    AUTO_FREE char *message = text_format("%s %s", stand_in, reason);
    MUST_FAIL(probe(runtime, banner, &vmm, &error), ERROR_UNSUPPORTED, message);
}

TEST(an_old_release_is_refused_by_its_number) {
    expect_refusal(&firecracker_runtime, "Firecracker v1.16.0",
                   "is version 1.16.0; install 1.16.1 or later");
    expect_refusal(&firecracker_runtime, "Firecracker v1.9.0",
                   "is version 1.9.0; install 1.16.1 or later");
    expect_refusal(&qemu_runtime, "QEMU emulator version 6.2.0 (Debian 1:6.2+dfsg-2)",
                   "is version 6.2.0; install 7.2 or later");
}

TEST(the_oldest_good_release_and_all_later_ones_are_accepted) {
    static const char *const cases[][2] = {
        {"Firecracker v1.16.1", "1.16.1"},     {"Firecracker v1.16.10", "1.16.10"},
        {"Firecracker v1.17.0", "1.17.0"},     {"Firecracker v2.0.0", "2.0.0"},
        {"Firecracker v1.18.0-dev", "1.18.0"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO(vmm_clear) struct vmm vmm = {0};
        MUST(probe(&firecracker_runtime, cases[i][0], &vmm, &error));
        assert_string_equal(vmm.version, cases[i][1]);
    }
}

TEST(another_program_is_not_taken_for_firecracker) {
    expect_refusal(&firecracker_runtime, "Jailer v1.16.1",
                   "is not firecracker: its --version does not say \"Firecracker v\"");

    AUTO(vmm_clear) struct vmm vmm = {&firecracker_runtime, architecture_of_host(), .kvm = false};
    MUST_FAIL(vmm_probe(&vmm, "/", &error), ERROR_NOT_FOUND, "/ (--firecracker) is not a program");
}

TEST(snapshots_are_read_only_within_a_minor_release) {
    const struct vmm vmm = {.version = "1.16.2"};
    assert_true(vmm_reads_version(&vmm, "1.16.1"));
    assert_true(vmm_reads_version(&vmm, "1.16.2"));
    assert_true(vmm_reads_version(&vmm, "1.16.10"));

    static const char *const others[] = {"1.15.2", "1.17.2", "1.160.2", "1.1.2", "2.16.2", ""};
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        assert_false(vmm_reads_version(&vmm, others[i]));
}

static int find_stand_in(void **state __attribute__((unused))) {
    return MUST(helper_find("stand_in", &stand_in, &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_old_release_is_refused_by_its_number),
        cmocka_unit_test(the_oldest_good_release_and_all_later_ones_are_accepted),
        cmocka_unit_test(another_program_is_not_taken_for_firecracker),
        cmocka_unit_test(snapshots_are_read_only_within_a_minor_release),
    };
    return cmocka_run_group_tests(tests, find_stand_in, NULL);
}
