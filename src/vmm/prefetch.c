#include "vmm/prefetch.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "vmm/guest_memory.h"

/* The kernel cuts a longer request down to the disk's readahead, which by default is this. */
#define REQUEST_BYTES (128 * KIB)

/* Apps that are busy from the start may touch much more, which no first command waits for. */
#define PREFETCH_MAX (256 * MIB)

void prefetch_learn(const struct vm *vm, const char *notes) {
    AUTO_FREE char *list = text_format("%s/" PAGE_SET_FILE, notes);
    AUTO(guest_memory_close) struct guest_memory memory = {.fd = -1};
    if (file_exists(AT_FDCWD, list) ||
        guest_memory_open(&vm->vmm, vm->memory_bytes, &memory, NULL) < 0)
        return;

    mkdir(notes, 0700);
    AUTO_CLOSE int folder = directory_open(AT_FDCWD, notes, NULL);
    AUTO(page_set_clear) struct page_set set = page_set_new(vm->memory_bytes);
    if (folder >= 0 && guest_memory_add(&memory, &vm->vmm, PAGES_MAPPED, &set, NULL) >= 0)
        page_set_store(&set, folder, NULL);
}

void prefetch_begin(const char *base, uint64_t memory_bytes, const char *notes) {
    AUTO_FREE char *path = text_format("%s/" MEMORY_FILE, base);
    AUTO_CLOSE int memory = file_open(AT_FDCWD, path, O_RDONLY, NULL);
    AUTO_CLOSE int folder = directory_open(AT_FDCWD, notes, NULL);
    AUTO(page_set_clear) struct page_set set = page_set_new(memory_bytes);
    if (memory < 0 || folder < 0 || page_set_load(&set, folder, NULL) < 0)
        return;

    for (struct page_run run = {0}; page_set_next(&set, &run);)
        for (uint64_t at = 0; at < run.length && run.packed_at + at < PREFETCH_MAX;
             at += REQUEST_BYTES)
            posix_fadvise(memory, (off_t)(run.offset + at),
                          (off_t)MIN(REQUEST_BYTES, run.length - at), POSIX_FADV_WILLNEED);
}
