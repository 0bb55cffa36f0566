/* A guest's memory, as seen from outside: in its VMM's address space, or in a file.
 *
 * The VMM may have been taken over. All that it can gain by arranging its mappings is to have other
 * parts of its own address space read as its guest's memory. */
#pragma once

#include "vmm/page_set.h"
#include "vmm/process.h"

/* A VMM's mapping of guest memory is known by this name. */
#define MEMORY_FILE "memory"

#define GUEST_REGIONS_MAX 16

struct guest_memory {
    int fd; /* /proc/PID/mem, or the file */
    size_t count;
    struct guest_region {
        uint64_t offset; /* in guest memory, which the regions tile in order */
        uint64_t length;
        uint64_t address; /* in the descriptor */
    } regions[GUEST_REGIONS_MAX];
};

#define GUEST_MEMORY_IN_FILE(fd, length) ((struct guest_memory){fd, 1, {{0, length, 0}}})

/* Other files may lie over the memory file, so long as they spare the start of each region. */
int guest_memory_open(const struct process *vmm, uint64_t memory_bytes,
                      struct guest_memory *ret_memory, struct error *error);
void guest_memory_close(struct guest_memory *memory);
DEFINE_AUTO_VALUE(struct guest_memory, guest_memory_close)

int guest_memory_read(const struct guest_memory *memory, uint8_t *ret_bytes, size_t length,
                      uint64_t offset, struct error *error);

enum page_kind {
    PAGES_OWNED,  /* the VMM has a copy of its own, since they were written */
    PAGES_MAPPED, /* those, and the ones that were read, with some of their neighbours */
};

int guest_memory_add(const struct guest_memory *memory, const struct process *vmm,
                     enum page_kind kind, struct page_set *set, struct error *error);
