/* Saving and restoring only the pages that a guest wrote.
 *
 * A VMM maps a memory file privately, so the kernel gives it its own copy of each page that is
 * written, and /proc/PID/pagemap tells those apart. They are saved as two files: "written", which
 * is a page set, and "pages", with those pages end to end. Nothing in a page is ever interpreted.
 *
 * A restored VM gets its saved pages from a file too, so that it shares them with its siblings. As
 * it does not own them, their set is kept in its folder, and each later save includes them. So a
 * save always lies on the base alone: there are no chains. */
#pragma once

#include "vmm/guest_memory.h"

/* Makes a memory file of zeros that a jail may read, and returns it open for writing. */
int memory_file_create(int folder, const char *name, uint64_t memory_bytes, struct error *error);

int pages_remove(int folder, struct error *error);

/* Saves the pages that the paused VMM owns, and those of the set in `vm_folder` if there is one. */
int pages_save_from_process(const struct process *vmm, int vm_folder, uint64_t memory_bytes,
                            int folder, struct error *error);

/* Saves a memory file, less its holes and its longer stretches of zeros. */
int pages_save_from_file(int fd, uint64_t memory_bytes, int folder, struct error *error);

/* Loads the saved set, and returns "pages", read-only and of the length that the set implies. */
int pages_open(int folder, struct page_set *set, struct error *error);

/* Writes the saved pages to their places in a memory file. */
int pages_apply_to_file(int folder, uint64_t memory_bytes, int fd, struct error *error);

/* Gives `vm_folder` the saved set, and a memory file: that of the folder `base`, or zeros if it is
 * NULL, with the saved pages laid over it. Unless the folder `shared` is NULL, the file is made
 * there by the first to ask, and hard linked. */
int pages_merge(const char *base, int folder, uint64_t memory_bytes, const char *shared,
                int vm_folder, struct error *error);
