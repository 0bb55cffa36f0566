/* A layer is a saved VM's pages, lying over the base in QEMU's address space. The shim maps them
 * privately from the saved file, so a restore copies next to nothing, and all VMs that are restored
 * from that file share its pages until they write to them. */
#pragma once

#include "vmm/jail.h"
#include "vmm/page_set.h"
#include "vmm/qemu_shim.h"

/* Each costs a system call, and up to two of the 65,530 mappings that a process may have. */
#define LAYER_MAPPINGS_MAX 4096

/* Every run of the set, with the longest of those that can be mapped marked for it. The first page
 * of memory never is, so that the base's mapping can always be found. */
struct shim_run *layer_plan(const struct page_set *set, size_t host_page, size_t *ret_count);

/* Hands the jail the pages in the folder `saved`, and notes their set in `vm_folder`. Returns a
 * descriptor for layer_confirm(). */
int layer_hand_over(struct jail *jail, int saved, uint64_t memory_bytes, int vm_folder,
                    struct error *error);

/* Once QEMU answers: fails if it mapped its memory in a way that the shim did not see. */
int layer_confirm(int runs, struct error *error);
