/* Takes an emulated guest of any architecture through the steps of a sandbox's life, which a server
 * does only for its host's. tests/e2e/test_architectures.py runs it, judges what it prints, and
 * ends any VM that it leaves.
 *
 *     berth-test-foreign ARCHITECTURE KERNEL_FOLDER AGENT ROOT_DISK EMPTY_FOLDER
 *
 * For each VM it prints the stage's name, the id that the guest was given, and witness.c's line. */
#include <signal.h>
#include <stdio.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "model/id.h"
#include "node/disk.h"
#include "node/guest.h"
#include "node/images.h"
#include "vmm/vm.h"

#define WITNESS "witness"
#define PATIENCE MINUTE

struct guest {
    struct vm_plan plan;
    const char *folder;
    const char *path;
    struct vm *vm;
    uint64_t output_offset;
};

static int ask(const struct guest *guest, struct message request, struct call *call,
               struct error *error) {
    TRY(vm_connect(guest->path, call, error));
    return call_ask(call, &request, deadline_in_scaled(PATIENCE), error);
}

static struct message signal_request(uint64_t signal) {
    return (struct message){MESSAGE_SIGNAL, .signal = {WITNESS, signal}};
}

/* Wakes the guest under a new id, and prints the line with which the witness answers `prompt`. */
static int hear_witness(struct guest *guest, const char *stage, struct message prompt,
                        struct error *error) {
    struct sandbox_id id = sandbox_id_generate();
    AUTO(call_close) struct call call = CALL_ON(-1);
    TRY(guest_thaw(guest->vm, id.text, error));
    TRY(ask(guest, prompt, &call, error));
    TRY(ask(guest, (struct message){MESSAGE_READ, .read = {WITNESS, guest->output_offset}}, &call,
            error));

    /* The line is one short write, and so one chunk. */
    const struct wire_output *output = &call.reply.output;
    if (output->gap != GAP_NONE || output->chunks.count != 1)
        return error_set(error, ERROR_INTERNAL, "%s: the witness did not print one line", stage);
    struct wire_bytes line = output->chunks.items[0].data;
    guest->output_offset += line.length;
    printf("%s %s %.*s", stage, id.text, (int)line.length, line.data);
    return 0;
}

static int end_vm(struct guest *guest, struct error *error) {
    AUTO(buffer_clear) struct buffer log = BUFFER_WITH_LIMIT(MIB);
    vm_free(TAKE_POINTER(guest->vm));
    TRY(vm_destroy(guest->plan.host, guest->path, &log, error));
    if (log.length > 0)
        return error_set(error, ERROR_INTERNAL, "the keeper printed: %s", buffer_text(&log));
    return 0;
}

/* A save must not depend on what those before it took, even within one pause. */
static int save_and_discard(struct guest *guest, const char *saved, struct error *error) {
    AUTO_CLOSE int folder = TRY(directory_make(AT_FDCWD, saved, 0700, error));
    TRY(vm_save(guest->vm, folder, error));
    return file_remove_tree(AT_FDCWD, saved, error);
}

/* Returns the open folder. */
static int save_and_end(struct guest *guest, const char *saved, struct error *error) {
    TRY(guest_freeze(guest->path, error));
    TRY(vm_pause(guest->vm, error));
    TRY(save_and_discard(guest, saved, error));

    AUTO_CLOSE int folder = TRY(directory_make(AT_FDCWD, saved, 0700, error));
    TRY(vm_save(guest->vm, folder, error));
    TRY(end_vm(guest, error));
    return TAKE_FD(folder);
}

static int restore(struct guest *guest, const char *stage, const char *saved, struct error *error) {
    TRY(vm_restore(guest->path, &guest->plan, saved, &guest->vm, error));
    TRY(vm_resume(guest->vm, error));
    return hear_witness(guest, stage, signal_request(SIGUSR1), error);
}

/* The keeper learns of it from the console, whose device differs between architectures. */
static int power_off(struct guest *guest, struct error *error) {
    AUTO(call_close) struct call call = CALL_ON(-1);
    /* The guest may be gone before its agent has replied. */
    ask(guest, signal_request(SIGUSR2), &call, NULL);
    TRY(ask(guest, (struct message){MESSAGE_WATCH, .watch = {HOUR}}, &call, error));
    printf("%s\n", call.reply.health.detail);
    return end_vm(guest, error);
}

static int live(struct guest *guest, struct error *error) {
    static const char *const command[] = {"/" WITNESS};
    struct message spawn = {MESSAGE_SPAWN, .spawn = {WITNESS, {command, 1}, .user = "root"}};
    struct vm_plan *plan = &guest->plan;
    AUTO_FREE char *base = text_format("%s/base", guest->folder);
    AUTO_FREE char *pages = text_format("%s/pages", guest->folder);

    TRY(disk_make(plan->disk, plan->resources.disk_mib, error));
    TRY(vm_boot(guest->path, plan, &guest->vm, error));
    TRY(hear_witness(guest, "booted", spawn, error));
    AUTO_CLOSE int base_folder = TRY(save_and_end(guest, base, error));
    TRY(vm_flatten_saved(base_folder, plan->resources.memory_mib * MIB, error));

    plan->base = base;
    TRY(restore(guest, "from-base", base, error));
    close(TRY(save_and_end(guest, pages, error)));

    TRY(restore(guest, "from-pages", pages, error));
    return power_off(guest, error);
}

static int write_initramfs(const char *kernel_folder, const char *agent, const char *folder,
                           struct error *error) {
    AUTO_FREE char *modules = text_format("%s/boot-modules.cpio", kernel_folder);
    AUTO(buffer_clear) struct buffer archive = BUFFER_WITH_LIMIT(64 * MIB);
    TRY(initramfs_assemble(modules, agent, NULL, &archive, error));

    AUTO_CLOSE int target = TRY(directory_open(AT_FDCWD, folder, error));
    return file_replace(target, "initramfs", archive.data, archive.length, 0444, FILE_VOLATILE,
                        error);
}

static int run(const struct architecture *architecture, const char *kernel_folder,
               const char *agent, const char *root, const char *folder, struct error *error) {
    AUTO(host_clear) struct host host = {0};
    AUTO(vmm_clear) struct vmm vmm = {&qemu_runtime, architecture, .kvm = false};
    TRY(host_probe(&(struct host_settings){0}, &host, error));
    TRY(vmm_probe(&vmm, NULL, error));
    TRY(write_initramfs(kernel_folder, agent, folder, error));

    struct sandbox_id name = sandbox_id_generate();
    AUTO_FREE char *kernel = text_format("%s/kernel", kernel_folder);
    AUTO_FREE char *modules = text_format("%s/modules.ext4", kernel_folder);
    AUTO_FREE char *initramfs = text_format("%s/initramfs", folder);
    AUTO_FREE char *disk = text_format("%s/disk", folder);
    AUTO_FREE char *path = text_format("%s/vm", folder);
    struct guest guest = {
        .plan = {.host = &host,
                 .vmm = &vmm,
                 .name = name.text,
                 .resources = {.vcpu = 1, .memory_mib = 128, .disk_mib = 64},
                 .network = host.tap,
                 .kernel = kernel,
                 .initramfs = initramfs,
                 .root = root,
                 .modules = modules,
                 .disk = disk},
        .folder = folder,
        .path = path,
    };

    int result = live(&guest, error);
    end_vm(&guest, NULL);
    return result;
}

int main(int argc, char **argv) {
    const struct architecture *architecture = argc == 6 ? architecture_find(argv[1]) : NULL;
    if (!architecture) {
        log_error("this program is started by tests/e2e/test_architectures.py");
        return EXIT_FAILURE;
    }

    uint64_t scale = 0;
    if (text_to_unsigned(getenv("BERTH_DEADLINE_SCALE") ?: "", 1000, &scale))
        deadline_set_scale((unsigned)scale);

    struct error error;
    if (run(architecture, argv[2], argv[3], argv[4], argv[5], &error) < 0) {
        log_error("%s", error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
