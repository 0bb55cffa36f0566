#include "vmm/pages.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#define PAGES_FILE "pages"
#define MEMORY_DRAFT "memory-draft"

#define BLOCK_BYTES (256 * KIB)

/* The largest page of any host, so that leaving zeros out puts no run off a page boundary. */
#define ZEROS_BYTES (64 * KIB)

int memory_file_create(int folder, const char *name, uint64_t memory_bytes, struct error *error) {
    AUTO_CLOSE int fd = TRY(file_open(folder, name, O_RDWR | O_CREAT | O_EXCL, error));
    if (ftruncate(fd, (off_t)memory_bytes) < 0 || fchmod(fd, 0444) < 0)
        return error_system(error, "cannot make a memory file");
    return TAKE_FD(fd);
}

int pages_remove(int folder, struct error *error) {
    TRY(file_remove_tree(folder, PAGE_SET_FILE, error));
    return file_remove_tree(folder, PAGES_FILE, error);
}

/* Most runs are short, so they are gathered into whole blocks for writing. */
static int pack(const struct page_set *set, const struct guest_memory *memory, int packed,
                struct error *error) {
    AUTO_FREE uint8_t *block = memory_resize(NULL, BLOCK_BYTES, 1);
    size_t filled = 0;
    off_t written = 0;

    for (struct page_run run = {0}; page_set_next(set, &run);) {
        for (uint64_t done = 0; done < run.length;) {
            size_t length = MIN(run.length - done, BLOCK_BYTES - filled);
            TRY(guest_memory_read(memory, block + filled, length, run.offset + done, error));
            done += length;
            filled += length;
            if (filled == BLOCK_BYTES) {
                TRY(file_write_at(packed, block, filled, written, error));
                written += (off_t)TAKE(filled, 0);
            }
        }
    }
    return file_write_at(packed, block, filled, written, error);
}

static int save(const struct page_set *set, const struct guest_memory *memory, int folder,
                struct error *error) {
    AUTO_CLOSE int packed = TRY(file_open(folder, PAGES_FILE, O_WRONLY | O_CREAT | O_EXCL, error));
    TRY(error_wrap(pack(set, memory, packed, error), error, "copying its memory"));
    return page_set_store(set, folder, error);
}

int pages_save_from_process(const struct process *vmm, int vm_folder, uint64_t memory_bytes,
                            int folder, struct error *error) {
    AUTO(guest_memory_close) struct guest_memory memory = {.fd = -1};
    TRY(guest_memory_open(vmm, memory_bytes, &memory, error));

    AUTO(page_set_clear) struct page_set set = page_set_new(memory_bytes);
    if (file_exists(vm_folder, PAGE_SET_FILE))
        TRY(page_set_load(&set, vm_folder, error));
    TRY(guest_memory_add(&memory, vmm, PAGES_OWNED, &set, error));
    return save(&set, &memory, folder, error);
}

int pages_save_from_file(int fd, uint64_t memory_bytes, int folder, struct error *error) {
    AUTO(page_set_clear) struct page_set set = page_set_new(memory_bytes);
    AUTO_FREE uint8_t *block = memory_resize(NULL, ZEROS_BYTES, 1);

    for (off_t at = 0, end = 0; TRY(file_next_extent(fd, &at, &end, error));) {
        for (size_t length = 0; at < end; at += (off_t)length) {
            length = MIN((size_t)(end - at), ZEROS_BYTES - (size_t)at % ZEROS_BYTES);
            TRY(file_read_at(fd, block, length, at, error));
            if (block[0] != 0 || memcmp(block, block + 1, length - 1) != 0)
                page_set_add(&set, (uint64_t)at, length);
        }
    }
    return save(&set, &GUEST_MEMORY_IN_FILE(fd, memory_bytes), folder, error);
}

int pages_open(int folder, struct page_set *set, struct error *error) {
    TRY(page_set_load(set, folder, error));
    AUTO_CLOSE int packed = TRY(file_open(folder, PAGES_FILE, O_RDONLY, error));

    struct page_run run = {0};
    while (page_set_next(set, &run))
        continue;
    off_t length = lseek(packed, 0, SEEK_END);
    if (length != (off_t)run.packed_at)
        return error_set(error, ERROR_INVALID, "the saved pages are %jd bytes long, not %" PRIu64,
                         (intmax_t)length, run.packed_at);
    return TAKE_FD(packed);
}

static int unpack(const struct page_set *set, int packed, int fd, struct error *error) {
    AUTO_FREE uint8_t *block = memory_resize(NULL, BLOCK_BYTES, 1);
    for (struct page_run run = {0}; page_set_next(set, &run);) {
        for (uint64_t done = 0; done < run.length; done += BLOCK_BYTES) {
            size_t length = MIN(run.length - done, BLOCK_BYTES);
            TRY(file_read_at(packed, block, length, (off_t)(run.packed_at + done), error));
            TRY(file_write_at(fd, block, length, (off_t)(run.offset + done), error));
        }
    }
    return 0;
}

int pages_apply_to_file(int folder, uint64_t memory_bytes, int fd, struct error *error) {
    AUTO(page_set_clear) struct page_set set = page_set_new(memory_bytes);
    AUTO_CLOSE int packed = TRY(pages_open(folder, &set, error));
    return error_wrap(unpack(&set, packed, fd, error), error, "copying the saved pages");
}

static int write_draft(const char *base, int folder, uint64_t memory_bytes, int target,
                       struct error *error) {
    TRY(file_remove_tree(target, MEMORY_DRAFT, error));
    AUTO_CLOSE int merged = TRY(memory_file_create(target, MEMORY_DRAFT, memory_bytes, error));
    if (base) {
        AUTO_FREE char *path = text_format("%s/" MEMORY_FILE, base);
        AUTO_CLOSE int original = TRY(file_open(AT_FDCWD, path, O_RDONLY, error));
        TRY(file_copy_content(original, merged, error));
    }
    return pages_apply_to_file(folder, memory_bytes, merged, error);
}

/* The file gets its name only when it is whole, since the server may be killed meanwhile. */
static int merge(const char *base, int folder, uint64_t memory_bytes, int target,
                 struct error *error) {
    int result = write_draft(base, folder, memory_bytes, target, error);
    if (result >= 0 && renameat(target, MEMORY_DRAFT, target, MEMORY_FILE) < 0)
        result = error_system(error, "cannot name a memory file");
    if (result < 0)
        unlinkat(target, MEMORY_DRAFT, 0);
    return result;
}

int pages_merge(const char *base, int folder, uint64_t memory_bytes, const char *shared,
                int vm_folder, struct error *error) {
    TRY(file_copy(folder, PAGE_SET_FILE, vm_folder, PAGE_SET_FILE, error));
    if (!shared)
        return merge(base, folder, memory_bytes, vm_folder, error);

    AUTO_CLOSE int common = TRY(directory_make(AT_FDCWD, shared, 0700, error));
    if (TEMP_FAILURE_RETRY(flock(common, LOCK_EX)) < 0)
        return error_system(error, "cannot lock %s", shared);
    if (!file_exists(common, MEMORY_FILE))
        TRY(merge(base, folder, memory_bytes, common, error));
    if (linkat(common, MEMORY_FILE, vm_folder, MEMORY_FILE, 0) < 0)
        return error_system(error, "cannot link to the memory file in %s", shared);
    return 0;
}
