#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "node/bases.h"
#include "node/disk.h"
#include "node/guest.h"
#include "node/manifest.h"
#include "node/trust.h"
#include "node/volume_drives.h"

static int boot_and_save(const struct node *node, const struct home *home,
                         const struct base_plan *plan, const struct machine *machine,
                         struct error *error) {
    AUTO(vm_free) struct vm *vm = NULL;
    TRY(disk_make(home->disk, machine->resources.disk_mib, error));
    TRY(drives_make_placeholders(home, machine, error));
    TRY(home_start_vm(node, home, node->vmm, machine, NULL, &vm, error));
    TRY(guest_thaw(vm, home->name, error));
    TRY(guest_trust(home->vm, node->authority, error));
    TRY(error_wrap(guest_warm_up(home->vm, plan->config, error), error, "running a first command"));
    TRY(apps_start(home->vm, plan->config, false, &plan->observer, error));
    TRY(error_wrap(guest_freeze(home->vm, error), error, "freezing the guest"));
    TRY(vm_pause(vm, error));

    AUTO_CLOSE int saved = TRY(directory_make(AT_FDCWD, home->saved, 0700, error));
    TRY(vm_save(vm, saved, error));
    TRY(home_end_vm(node, home, error));
    TRY(drives_remove(home, error));
    return vm_flatten_saved(saved, vm->memory_bytes, error);
}

static int make(const struct node *node, const struct home *home, const struct base_plan *plan,
                const struct machine *machine, struct error *error) {
    AUTO_CLOSE int folder = TRY(directory_make(AT_FDCWD, home->path, 0700, error));
    TRY(boot_and_save(node, home, plan, machine, error));
    TRY(manifest_write(home->path, "saved", machine, error));
    TRY(folder_flush(home->saved, error));
    TRY(folder_flush(home->path, error));
    return machine_write(folder, machine, FILE_DURABLE, error);
}

int base_make(const struct node *node, const struct home *home, const struct base_plan *plan,
              const struct machine *machine, struct error *error) {
    const struct resources *size = &machine->resources;
    log_info(
        "making a snapshot of template %.12s with %u vCPU, %u MiB of memory and %u MiB of disk",
        machine->root.text, size->vcpu, size->memory_mib, size->disk_mib);

    int result = make(node, home, plan, machine, error);
    if (result < 0)
        home_remove(node, home, NULL);
    return error_wrap(result, error, "making the template's snapshot");
}

int base_measure(const struct node *node, const struct base_id *id, struct base_facts *facts,
                 struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, BASES_FOLDER, id->text);
    AUTO_FREE char *checksums = text_format("%s/" MANIFEST_FILE, home.saved);
    struct saved_usage usage = {0};
    TRY(manifest_measure(home.path, &usage, error));
    facts->bytes = usage.bytes;
    return digest_of_file(AT_FDCWD, checksums, &facts->digest, error);
}
