#include "rig.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "model/id.h"
#include "vmm/helpers.h"

struct rig rig;

static char *folder;
static struct text_list paths;
static struct sandbox_id vm_name;
static size_t journal_offset;

const char *rig_path_of(const char *name) {
    text_list_add_format(&paths, "%s/%s", folder, name);
    return paths.items[paths.count - 1];
}

/* A VM outlives its maker by design, so something must end it if the tests crash or are killed.
 * That is a grandchild, since the tests check that they have no children. */
static void start_undertaker(void) {
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child > 0) {
        close(ends[0]);
        waitpid(child, NULL, 0);
        return;
    }

    char byte = 0;
    close(ends[1]);
    if (setsid() > 0 && fork() == 0 && read(ends[0], &byte, 1) == 0) {
        vm_destroy(&rig.host, rig.path, NULL, NULL);
        file_remove_tree(AT_FDCWD, folder, NULL);
    }
    _exit(EXIT_SUCCESS);
}

int rig_open(void **state __attribute__((unused))) {
    AUTO_FREE char *stand_in = NULL;
    rig.vmm = (struct vmm){&firecracker_runtime, architecture_of_host(), .kvm = false};
    MUST(helper_find("stand_in", &stand_in, &error));
    MUST(vmm_probe(&rig.vmm, stand_in, &error));
    MUST(host_probe(&(struct host_settings){0}, &rig.host, &error));

    vm_name = sandbox_id_generate();
    folder = text_format("%s/berth-test-%s", getenv("BERTH_TEST_DIR") ?: "/var/tmp", vm_name.text);
    rig.path = text_format("%s/vm", folder);
    start_undertaker();
    return 0;
}

int rig_close(void **state __attribute__((unused))) {
    vmm_clear(&rig.vmm);
    host_clear(&rig.host);
    free(rig.path);
    free(folder);
    return 0;
}

static const char *make_file(const char *name) {
    AUTO_CLOSE int fd = MUST(file_open(AT_FDCWD, rig_path_of(name), O_WRONLY | O_CREAT, &error));
    assert_int_equal(fchmod(fd, 0644), 0);
    return rig_path_of(name);
}

int rig_set_up(void **state __attribute__((unused))) {
    MUST(file_remove_tree(AT_FDCWD, folder, &error));
    assert_int_equal(mkdir(folder, 0700), 0);
    journal_offset = 0;
    rig.host.rates = (struct rate_limits){0};
    rig.host.memory_limit_mib = 1024;

    /* No kernel runs, so the requests can be the same on every host. */
    rig.vmm.architecture = architecture_find("x86_64");
    rig.plan = (struct vm_plan){
        .host = &rig.host,
        .vmm = &rig.vmm,
        .name = vm_name.text,
        .resources = {.vcpu = 2, .memory_mib = 128, .disk_mib = 64},
    };
    rig.plan.kernel = make_file("the-kernel");
    rig.plan.initramfs = make_file("the-initramfs");
    rig.plan.modules = make_file("the-modules");
    rig.plan.root = make_file("order");
    rig.plan.disk = make_file("journal");
    return 0;
}

int rig_tear_down(void **state __attribute__((unused))) {
    rig_end_vm();
    text_list_clear(&paths);
    return 0;
}

int rig_boot(struct error *error) {
    return vm_boot(rig.path, &rig.plan, &rig.vm, error);
}

int rig_save(const char *name, struct error *error) {
    AUTO_CLOSE int saved = TRY(directory_make(AT_FDCWD, rig_path_of(name), 0700, error));
    TRY(vm_pause(rig.vm, error));
    return vm_save(rig.vm, saved, error);
}

int rig_restore(const char *name, struct error *error) {
    return vm_restore(rig.path, &rig.plan, rig_path_of(name), &rig.vm, error);
}

void rig_make_base(void) {
    MUST(rig_boot(&error));
    MUST(rig_save("base", &error));
    rig_end_vm();

    rig.plan.base = rig_path_of("base");
    AUTO_CLOSE int base = MUST(directory_open(AT_FDCWD, rig.plan.base, &error));
    MUST(vm_flatten_saved(base, rig.plan.resources.memory_mib * MIB, &error));
}

void rig_end_vm(void) {
    AUTO(buffer_clear) struct buffer keeper_log = BUFFER_WITH_LIMIT(MIB);
    vm_free(TAKE_POINTER(rig.vm));
    MUST(vm_destroy(&rig.host, rig.path, &keeper_log, &error));
    assert_string_equal(buffer_text(&keeper_log), "");
    rig_expect_nothing_left();
    free(rig_take_journal());
}

void rig_expect_nothing_left(void) {
    assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), -1);
    assert_false(file_exists(AT_FDCWD, rig.path));

    for (size_t i = 0; i < rig.host.cgroups.pools.count; i++)
        assert_false(file_exists(AT_FDCWD, rig.host.cgroups.pools.items[i]));
}

/* In place, since the jail holds the file and not its name. */
void rig_order(const char *order) {
    AUTO_CLOSE int fd = MUST(file_open(AT_FDCWD, rig.plan.root, O_WRONLY | O_TRUNC, &error));
    MUST(file_write_at(fd, order, strlen(order), 0, &error));
}

char *rig_take_journal(void) {
    AUTO(buffer_clear) struct buffer journal = BUFFER_WITH_LIMIT(MIB);
    MUST(file_read(AT_FDCWD, rig.plan.disk, &journal, &error));
    return text_duplicate(buffer_text(&journal) + TAKE(journal_offset, journal.length));
}

void rig_expect_journal(const char *expected) {
    AUTO_FREE char *noted = rig_take_journal();
    AUTO_FREE char *wanted = with_double_quotes(expected);
    if (!text_equal(noted, wanted))
        print_error("The stand-in noted:\n%s\n", noted);
    assert_true(text_equal(noted, wanted));
}

void rig_expect_in_journal(const char *expected) {
    AUTO_FREE char *noted = rig_take_journal();
    AUTO_FREE char *wanted = with_double_quotes(expected);
    if (!strstr(noted, wanted))
        fail_msg("the stand-in noted:\n%s", noted);
}
