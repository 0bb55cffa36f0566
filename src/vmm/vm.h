/* One virtual machine: a jailed VMM, its keeper and, if it is online, its gateway.
 *
 * Everything about a VM is in its folder, so any later server can open it and carry on:
 *
 *     record.json   its processes and cgroups, each written down before it can do anything
 *     keeper.sock   where its keeper listens
 *     keeper.log    the keeper's standard error, which is empty unless it crashed
 *     gateway.*     the same two for its gateway
 *
 * A saved VM is a folder too. Its content belongs to this module: the devices' state, and the pages
 * that differ from the memory file that the VM was restored on. A VM that was booted has no such
 * file, and its pages differ from zeros.
 *
 * Callers see to it that one thread at a time changes a VM. */
#pragma once

#include "model/volume.h"
#include "vmm/host.h"
#include "vmm/process.h"
#include "vmm/runtime.h"
#include "wire/call.h"

#define SPARE_DISKS_MAX 2

/* Writable disks, which the guest finds after the usual three. */
struct spare_disks {
    const char *paths[SPARE_DISKS_MAX];
    size_t count;
};

/* In place of those. A restore must have as many as were saved, each as writable as it was; but
 * they may be other files, and smaller. */
struct volume_disks {
    struct volume_disk {
        const char *path;
        bool writable;
    } items[VOLUME_MOUNTS_MAX];
    size_t count;
};

struct prepared_jail;

/* All paths are absolute. */
struct vm_plan {
    const struct host *host;
    const struct vmm *vmm;
    const char *name; /* unique on this host; it names the cgroups */
    struct resources resources;
    bool network;        /* it has a card */
    bool online;         /* and a gateway behind it */
    bool in_background;  /* it starts as after vm_set_background(), and as a spare */
    bool needs_no_lease; /* it is no sandbox, and never will be; it takes no prepared jail */

    const char *kernel; /* these two are needed only to boot */
    const char *initramfs;
    const char *root;
    const char *modules;
    const char *disk;
    struct spare_disks spare_disks; /* none may be larger than resources.disk_mib */
    struct volume_disks volumes;
    const char *base; /* a flattened saved VM, whose memory is shared; NULL for zeros */

    /* May be NULL. A folder, made on demand, in which the runtime may keep what lets all the VMs
     * that are restored from one saved VM share its pages. It can be removed whenever no restore is
     * under way, and must be after a restart of the host. */
    const char *shared;

    /* May be NULL. It is used up if it is sound and was made for such a VM, and otherwise passed
     * over. The cgroups then keep its name. The caller frees it in either case. */
    struct prepared_jail *prepared;
};

struct vm {
    char *path;
    int folder;
    const struct runtime *runtime;
    uint64_t memory_bytes;
    struct process vmm;
    struct process keeper;
    struct process gateway;
    struct text_list cgroups;
    const char *lease_path; /* the host's, or NULL */
    bool launch_failed;     /* its processes could not be started, whatever they were to run */
};

/* Both make the folder `path`, and leave nothing if they fail. A booted VM runs; a restored one is
 * paused. If the fault is in what was saved, the error is ERROR_PRECONDITION. The VM may go on
 * reading the files in `saved`, which can be moved or removed but must never be written to. */
int vm_boot(const char *path, const struct vm_plan *plan, struct vm **ret_vm, struct error *error);
int vm_restore(const char *path, const struct vm_plan *plan, const char *saved, struct vm **ret_vm,
               struct error *error);

/* A prepared jail is what can be made of a VM before its size and files are known: its folder and
 * cgroups, a child that waits to become the VMM, and a keeper and a gateway that run and have been
 * told nothing. Only the plan's `host`, `vmm`, `name`, `network` and `online` count. Freeing one
 * ends it, unless it was used; what a crash leaves at `path` is for vm_destroy(). */
int prepared_jail_make(const char *path, const struct vm_plan *plan,
                       struct prepared_jail **ret_jail, struct error *error);
void prepared_jail_free(struct prepared_jail *jail);
DEFINE_AUTO_POINTER(struct prepared_jail, prepared_jail_free)

/* ERROR_NOT_FOUND if there is no VM there, or only what one left before the host restarted. */
int vm_open(const struct host *host, const char *path, struct vm **ret_vm, struct error *error);

/* Leaves the VM as it is. */
void vm_free(struct vm *vm);
DEFINE_AUTO_POINTER(struct vm, vm_free)

/* Call after its folder has been renamed. */
void vm_moved(struct vm *vm, const char *path);

/* For a spare: the kernel is no longer to end it first for lack of memory. */
void vm_take_into_use(const struct vm *vm);

/* In the background, the VM whose plan had that name gets only the CPU time that other VMs leave.
 * Without cgroups this does nothing. */
int vm_set_background(const struct host *host, const char *name, bool background,
                      struct error *error);

/* Whether the kernel has killed its VMM or keeper for want of memory. Needs cgroups. */
bool vm_ran_out_of_memory(const struct vm *vm);

/* Whether any VM still shares what is in a plan's `shared` folder. */
bool vm_shared_is_used(const char *shared);

/* While the host's lease has lapsed, a resume or a boot is ERROR_UNAVAILABLE; the rest works. */
int vm_pause(struct vm *vm, struct error *error);
int vm_resume(struct vm *vm, struct error *error);

/* Saves a paused VM into an empty folder, without flushing it. Whether or not that works, the VM
 * can be saved again or resumed; if not, the folder is left empty. The guest may still write to its
 * disk as this begins, so a copy of the disk matches only if it is taken afterwards. */
int vm_save(struct vm *vm, int folder, struct error *error);

/* Turns the pages saved from a booted VM into the file "memory" in the same folder, for others to
 * be restored on. */
int vm_flatten_saved(int folder, uint64_t memory_bytes, struct error *error);

/* Ends whatever is left of the VM at `path`, if anything, and removes the folder. What its keeper
 * and gateway printed is appended to `log`, which may be NULL. */
int vm_destroy(const struct host *host, const char *path, struct buffer *log, struct error *error);

/* Starts a conversation with the keeper of the VM at `path`; ERROR_DISCONNECTED if there is none.
 * Safe from any thread at any time. */
int vm_connect(const char *path, struct call *ret_call, struct error *error);
