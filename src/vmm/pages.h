/* Saving and restoring only the pages that a guest wrote.
 *
 * A VMM maps a memory file privately, so the kernel gives it its own copy of each page that is
 * written, and /proc/PID/pagemap tells those apart. They are saved as two files: "written", with a
 * bit for each 4 KiB of guest memory, and "pages", with those pages end to end. The pages are only
 * ever copied, never looked into. */
#pragma once

#include "base/error.h"
#include "vmm/process.h"

/* A VMM's mapping of guest memory is known by this name. */
#define MEMORY_FILE "memory"

/* Makes a memory file of zeros that a jail may read, and returns it open for writing. */
int memory_file_create(int folder, uint64_t memory_bytes, struct error *error);

int pages_remove(int folder, struct error *error);

/* Saves the pages that the paused VMM owns, and any that pages_merge() gave it in `vm_folder`. */
int pages_save_from_process(const struct process *vmm, int vm_folder, uint64_t memory_bytes,
                            int folder, struct error *error);

/* Saves all that is not a hole in a memory file. */
int pages_save_from_sparse_file(int directory, const char *name, uint64_t memory_bytes, int folder,
                                struct error *error);

/* Makes a memory file in `vm_folder`: that of the folder `base`, or zeros if it is NULL, with the
 * saved pages laid over it. Which those were is noted beside it, so that saves form no chain. */
int pages_merge(const char *base, int folder, uint64_t memory_bytes, int vm_folder,
                struct error *error);

/* Both write the saved pages to their places: in a VMM that has not run yet, or in a memory file.
 */
int pages_apply_to_process(int folder, uint64_t memory_bytes, const struct process *vmm,
                           struct error *error);
int pages_apply_to_file(int folder, uint64_t memory_bytes, int fd, struct error *error);
