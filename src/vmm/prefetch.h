/* Reading ahead the pages of a base that its VMs are known to touch as they start.
 *
 * When the host has dropped them from its cache, each fault would otherwise wait for the disk in
 * turn. The list is only a hint: it is not flushed or checked, and nothing fails for want of it.
 * It is kept in the folder `notes`, which is made on demand. */
#pragma once

#include "vmm/vm.h"

/* Lists what a VM that was restored from the base has touched so far, unless there is a list. */
void prefetch_learn(const struct vm *vm, const char *notes);

/* Sets the reading off, and does not wait for it. `base` is as in struct vm_plan. */
void prefetch_begin(const char *base, uint64_t memory_bytes, const char *notes);
