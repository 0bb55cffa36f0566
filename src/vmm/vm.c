#include "vmm/vm.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "vmm/launch.h"
#include "vmm/pages.h"
#include "vmm/vm_gateway.h"
#include "vmm/vm_record.h"

static struct vm *vm_new(const char *path) {
    struct vm *vm = NEW(struct vm);
    vm->path = text_duplicate(path);
    vm->folder = -1;
    return vm;
}

void vm_free(struct vm *vm) {
    if (!vm)
        return;
    free(vm->path);
    close_fd(&vm->folder);
    text_list_clear(&vm->cgroups);
    free(vm);
}

static int require_file(const char *folder, const char *name, struct error *error) {
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    return close(TRY(file_open(AT_FDCWD, path, O_RDONLY, error)));
}

static int restore(struct launch *launch, struct vm *vm, const struct vm_plan *plan,
                   const char *saved, struct error *error) {
    struct error cause;
    if (require_file(saved, STATE_FILE, &cause) >= 0 &&
        (!plan->base || require_file(plan->base, MEMORY_FILE, &cause) >= 0) &&
        vm->runtime->restore(launch, vm, plan, saved, &cause) >= 0)
        return 0;

    if (vm->launch_failed || error_is_hosts(&cause) || cause.code == ERROR_TIMED_OUT)
        return error_copy(error, &cause);
    return error_set_detail(error, ERROR_PRECONDITION, "reason", "snapshot_rejected", "%s",
                            cause.message);
}

struct prepared_jail {
    const struct host *host;
    struct vm *vm; /* NULL once it has been used */
    struct launch launch;

    const struct vmm *vmm;
    bool network;
    bool online;
    uint64_t gateway_stamp;
};

void prepared_jail_free(struct prepared_jail *jail) {
    if (!jail)
        return;
    launch_clear(&jail->launch);
    if (jail->vm)
        vm_destroy(jail->host, jail->vm->path, NULL, NULL);
    vm_free(jail->vm);
    free(jail);
}

static int begin_jail(const char *path, const struct vm_plan *plan, struct prepared_jail **ret_jail,
                      struct error *error) {
    if (mkdir(path, 0700) < 0)
        return error_system(error, "cannot make the folder %s", path);

    AUTO(prepared_jail_free) struct prepared_jail *jail = NEW(struct prepared_jail);
    struct vm *vm = vm_new(path);
    *jail = (struct prepared_jail){plan->host,
                                   vm,
                                   LAUNCH_EMPTY,
                                   plan->vmm,
                                   plan->network,
                                   plan->online,
                                   gateway_kit_stamp(&plan->host->gateway)};
    vm->runtime = plan->vmm->runtime;
    vm->lease_path = plan->needs_no_lease ? NULL : plan->host->lease_path;
    vm->memory_bytes = plan->resources.memory_mib * MIB;
    vm->folder = TRY(directory_open(AT_FDCWD, path, error));
    TRY(launch_begin(&jail->launch, vm, plan, error));
    *ret_jail = TAKE_POINTER(jail);
    return 0;
}

int prepared_jail_make(const char *path, const struct vm_plan *plan,
                       struct prepared_jail **ret_jail, struct error *error) {
    AUTO(prepared_jail_free) struct prepared_jail *jail = NULL;
    TRY(begin_jail(path, plan, &jail, error));
    TRY(launch_helpers(&jail->launch, jail->vm, plan, error));
    *ret_jail = TAKE_POINTER(jail);
    return 0;
}

static bool fits(const struct prepared_jail *jail, const struct vm_plan *plan) {
    const struct vm *vm = jail->vm;
    return vm && !plan->needs_no_lease && jail->vmm == plan->vmm &&
           jail->network == plan->network && jail->online == plan->online &&
           jail->gateway_stamp == gateway_kit_stamp(&plan->host->gateway) &&
           process_is_running(&vm->vmm) && process_is_running(&vm->keeper) &&
           (vm->gateway.pid == 0 || process_is_running(&vm->gateway));
}

static int move_in(struct prepared_jail *jail, const char *path, const struct vm_plan *plan,
                   struct error *error) {
    struct vm *vm = jail->vm;
    if (renameat2(AT_FDCWD, vm->path, AT_FDCWD, path, RENAME_NOREPLACE) < 0)
        return error_system(error, "cannot make the folder %s", path);
    vm_moved(vm, path);
    vm->memory_bytes = plan->resources.memory_mib * MIB;
    return launch_limit(vm, plan, error);
}

static int start(const char *path, const struct vm_plan *plan, const char *saved,
                 struct vm **ret_vm, struct error *error) {
    AUTO(prepared_jail_free) struct prepared_jail *jail = NULL;
    if (plan->prepared && fits(plan->prepared, plan)) {
        jail = NEW(struct prepared_jail);
        *jail = TAKE(*plan->prepared, (struct prepared_jail){.launch = LAUNCH_EMPTY});
        TRY(move_in(jail, path, plan, error));
    } else {
        TRY(begin_jail(path, plan, &jail, error));
    }

    struct vm *vm = jail->vm;
    TRY(saved ? restore(&jail->launch, vm, plan, saved, error)
              : vm->runtime->boot(&jail->launch, vm, plan, error));
    *ret_vm = TAKE_POINTER(jail->vm);
    return 0;
}

int vm_boot(const char *path, const struct vm_plan *plan, struct vm **ret_vm, struct error *error) {
    return error_wrap(start(path, plan, NULL, ret_vm, error), error, "booting a VM");
}

int vm_restore(const char *path, const struct vm_plan *plan, const char *saved, struct vm **ret_vm,
               struct error *error) {
    return error_wrap(start(path, plan, saved, ret_vm, error), error, "restoring a VM");
}

int vm_open(const struct host *host, const char *path, struct vm **ret_vm, struct error *error) {
    if (!file_exists(AT_FDCWD, path))
        return error_set(error, ERROR_NOT_FOUND, "there is no VM");

    AUTO(vm_free) struct vm *vm = vm_new(path);
    vm->folder = TRY(directory_open(AT_FDCWD, path, error));
    vm->lease_path = host->lease_path;
    TRY(vm_record_read(vm, host, error));
    *ret_vm = TAKE_POINTER(vm);
    return 0;
}

void vm_take_into_use(const struct vm *vm) {
    /* A server without root may not be allowed to, and the VM is no worse for that. */
    process_offer_to_oom_killer(&vm->vmm, OOM_RANK_SANDBOX, NULL);
}

void vm_moved(struct vm *vm, const char *path) {
    free(vm->path);
    vm->path = text_duplicate(path);
}

int vm_set_background(const struct host *host, const char *name, bool background,
                      struct error *error) {
    AUTO(text_list_clear) struct text_list paths = {0};
    cgroup_paths(&host->cgroups, name, &paths);
    return cgroup_set_background(&host->cgroups, &paths, background, error);
}

bool vm_ran_out_of_memory(const struct vm *vm) {
    return cgroup_ran_out_of_memory(&vm->cgroups);
}

bool vm_shared_is_used(const char *shared) {
    AUTO_FREE char *path = text_format("%s/" MEMORY_FILE, shared);
    struct stat status;
    return stat(path, &status) == 0 && status.st_nlink > 1;
}

int vm_pause(struct vm *vm, struct error *error) {
    return error_wrap(vm->runtime->pause(vm, error), error, "pausing the VM");
}

int vm_resume(struct vm *vm, struct error *error) {
    return error_wrap(vm->runtime->resume(vm, error), error, "resuming the VM");
}

int vm_save(struct vm *vm, int folder, struct error *error) {
    int result = vm->runtime->save(vm, folder, error);
    if (result < 0) {
        pages_remove(folder, NULL);
        file_remove_tree(folder, STATE_FILE, NULL);
    }
    return error_wrap(result, error, "saving the VM");
}

int vm_flatten_saved(int folder, uint64_t memory_bytes, struct error *error) {
    AUTO_CLOSE int memory = TRY(memory_file_create(folder, MEMORY_FILE, memory_bytes, error));
    TRY(pages_apply_to_file(folder, memory_bytes, memory, error));
    return pages_remove(folder, error);
}

int vm_destroy(const struct host *host, const char *path, struct buffer *log, struct error *error) {
    AUTO(vm_free) struct vm *vm = NULL;
    int result = vm_open(host, path, &vm, error);
    if (result < 0 && result != -ERROR_NOT_FOUND)
        return result;

    if (vm) {
        /* Leaving their namespaces takes each a while, so all are set off before any wait. */
        process_signal(&vm->gateway, SIGKILL, NULL);
        process_signal(&vm->keeper, SIGKILL, NULL);
        TRY(process_end(&vm->vmm, error));
        TRY(process_end(&vm->keeper, error));
        TRY(vm_end_gateway(vm, log, error));
        TRY(cgroup_remove(&vm->cgroups, error));
        if (log)
            file_read(vm->folder, KEEPER_LOG, log, NULL);
    }
    return file_remove_tree(AT_FDCWD, path, error);
}

int vm_connect(const char *path, struct call *ret_call, struct error *error) {
    int socket = TRY(launch_connect(path, KEEPER_SOCKET, error));
    call_close(ret_call);
    *ret_call = CALL_ON(socket);
    return 0;
}
