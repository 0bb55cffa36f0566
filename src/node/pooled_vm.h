/* One VM of a warm pool, from its restore until it is claimed or ended. */
#pragma once

#include <sys/queue.h>

#include "node/bases.h"

struct pooled_vm {
    TAILQ_ENTRY(pooled_vm) links;
    struct node *node;
    struct home home;
    struct base_id base_id;
    struct base *base; /* held, since nothing on disk counts as naming it yet */
    struct vm *vm;
    uint64_t kit_stamp;               /* of the host's files that its gateway got */
    struct intermediate intermediate; /* for its gateway, so that a claim makes no key */
};

/* It has a name, and nothing else yet. */
struct pooled_vm *pooled_vm_new(struct node *node);

/* Restores and warms it at low priority, and first makes the base if there is none. */
int pooled_vm_prepare(struct pooled_vm *pooled, const struct template_release *release,
                      struct resources resources, int cancel_fd, struct error *error);

/* From any thread: gives a VM that is being prepared the usual priority. */
void pooled_vm_hurry(const struct pooled_vm *pooled);

/* Makes it that sandbox's VM, durably, with the sandbox's identity and policy. The sandbox must
 * have no folder. If this fails it may have one, which the caller removes. */
int pooled_vm_assign(struct pooled_vm *pooled, const struct sandbox_id *id, struct error *error);

/* Ends the VM, unless it was assigned. */
void pooled_vm_free(struct pooled_vm *pooled);
DEFINE_AUTO_POINTER(struct pooled_vm, pooled_vm_free)
