#include "vmm/pages.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#define WRITTEN_FILE "written"
#define PAGES_FILE "pages"

#define PAGE_BYTES ((size_t)4096)
#define RUN_PAGES_MAX 256
#define REGIONS_MAX 16

#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_SWAPPED (1ULL << 62)
#define PAGEMAP_FILE (1ULL << 61)

struct page_set {
    uint8_t *bits;
    size_t count;
};

static struct page_set page_set_new(uint64_t memory_bytes) {
    size_t count = memory_bytes / PAGE_BYTES;
    return (struct page_set){NEW_ARRAY(uint8_t, count / 8), count};
}

static void page_set_clear(struct page_set *set) {
    free(TAKE_POINTER(set->bits));
}
DEFINE_AUTO_VALUE(struct page_set, page_set_clear)

static bool page_set_has(const struct page_set *set, size_t page) {
    return set->bits[page / 8] >> (page % 8) & 1;
}

static void page_set_add(struct page_set *set, uint64_t offset, uint64_t length) {
    size_t end = MIN(howmany(offset + length, PAGE_BYTES), set->count);
    for (size_t page = offset / PAGE_BYTES; page < end; page++)
        set->bits[page / 8] |= (uint8_t)(1U << (page % 8));
}

static int page_set_load(struct page_set *set, int folder, struct error *error) {
    AUTO_CLOSE int fd = TRY(file_open(folder, WRITTEN_FILE, O_RDONLY, error));
    return error_wrap(file_read_at(fd, set->bits, set->count / 8, 0, error), error,
                      "reading the list of saved pages");
}

/* Where guest memory is to be found through a descriptor: a VMM's /proc/PID/mem, or a file. */
struct layout {
    int fd;
    size_t count;
    struct region {
        uint64_t offset; /* in guest memory */
        uint64_t length;
        uint64_t address; /* in the descriptor */
    } regions[REGIONS_MAX];
};

#define LAYOUT_OF_FILE(fd, length) ((struct layout){fd, 1, {{0, length, 0}}})

static void layout_close(struct layout *layout) {
    close_fd(&layout->fd);
}
DEFINE_AUTO_VALUE(struct layout, layout_close)

/* Lines are "start-end rw-p offset device inode path". */
static bool parse_region(const char *line, struct region *ret_region) {
    const char *name = strrchr(line, '/');
    if (!name || !text_equal(name + 1, MEMORY_FILE))
        return false;

    char *rest = NULL;
    ret_region->address = strtoull(line, &rest, 16);
    ret_region->length = strtoull(rest + 1, &rest, 16) - ret_region->address;
    const char *offset = text_after(rest, " rw-p ");
    ret_region->offset = offset ? strtoull(offset, NULL, 16) : 0;
    return offset != NULL;
}

static int compare_regions(const void *a, const void *b) {
    uint64_t first = ((const struct region *)a)->offset;
    uint64_t second = ((const struct region *)b)->offset;
    return (first > second) - (first < second);
}

static int layout_of_process(const struct process *vmm, uint64_t memory_bytes, int access,
                             struct layout *layout, struct error *error) {
    AUTO_FREE char *path = text_format("/proc/%d/maps", vmm->pid);
    AUTO(buffer_clear) struct buffer maps = BUFFER_WITH_LIMIT(MIB);
    TRY(file_read(AT_FDCWD, path, &maps, error));
    layout->fd = TRY(process_open_file(vmm, "mem", access, error));

    char *lines = (char *)maps.data;
    for (const char *line; layout->count < REGIONS_MAX && (line = strsep(&lines, "\n"));)
        layout->count += parse_region(line, &layout->regions[layout->count]);
    qsort(layout->regions, layout->count, sizeof(struct region), compare_regions);

    /* The VMM may have been taken over, so its regions must tile guest memory exactly. */
    uint64_t covered = 0;
    size_t tiles = 0;
    while (tiles < layout->count && layout->regions[tiles].offset == covered)
        covered += layout->regions[tiles++].length;
    if (tiles != layout->count || covered != memory_bytes)
        return error_set(error, ERROR_PROTOCOL, "the VMM does not map the guest's memory");
    return 0;
}

static int add_owned_pages(struct page_set *set, int pagemap, const struct region *region,
                           struct error *error) {
    const size_t host_page = (size_t)sysconf(_SC_PAGESIZE);
    uint64_t entries[4096];

    for (uint64_t at = 0; at < region->length;) {
        size_t count = MIN(ARRAY_SIZE(entries), (region->length - at) / host_page);
        off_t position = (off_t)((region->address + at) / host_page * sizeof *entries);
        TRY(file_read_at(pagemap, entries, count * sizeof *entries, position, error));

        for (size_t i = 0; i < count; i++, at += host_page)
            if (entries[i] & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED) && !(entries[i] & PAGEMAP_FILE))
                page_set_add(set, region->offset + at, host_page);
    }
    return 0;
}

enum direction {
    TO_SAVED,
    FROM_SAVED
};

/* Copies each run of the set's pages between guest memory and the packed file. */
static int copy_pages(const struct page_set *set, const struct layout *memory, int packed,
                      enum direction direction, struct error *error) {
    AUTO_FREE uint8_t *block = memory_resize(NULL, RUN_PAGES_MAX, PAGE_BYTES);
    off_t packed_at = 0;

    for (const struct region *r = memory->regions; r < memory->regions + memory->count; r++) {
        size_t end = (r->offset + r->length) / PAGE_BYTES;
        for (size_t page = r->offset / PAGE_BYTES; page < end;) {
            size_t run = 0;
            while (run < RUN_PAGES_MAX && page + run < end && page_set_has(set, page + run))
                run++;

            size_t length = run * PAGE_BYTES;
            off_t address = (off_t)(r->address + page * PAGE_BYTES - r->offset);
            page += MAX(run, 1);
            if (run == 0)
                continue;

            if (direction == TO_SAVED) {
                TRY(file_read_at(memory->fd, block, length, address, error));
                TRY(file_write_at(packed, block, length, packed_at, error));
            } else {
                TRY(file_read_at(packed, block, length, packed_at, error));
                TRY(file_write_at(memory->fd, block, length, address, error));
            }
            packed_at += (off_t)length;
        }
    }
    return 0;
}

static int save(const struct page_set *set, const struct layout *memory, int folder,
                struct error *error) {
    AUTO_CLOSE int packed = TRY(file_open(folder, PAGES_FILE, O_WRONLY | O_CREAT | O_EXCL, error));
    TRY(error_wrap(copy_pages(set, memory, packed, TO_SAVED, error), error, "copying its memory"));
    return file_replace(folder, WRITTEN_FILE, set->bits, set->count / 8, 0600, FILE_VOLATILE,
                        error);
}

static int apply(int folder, uint64_t memory_bytes, const struct layout *memory,
                 struct error *error) {
    AUTO(page_set_clear) struct page_set set = page_set_new(memory_bytes);
    TRY(page_set_load(&set, folder, error));
    AUTO_CLOSE int packed = TRY(file_open(folder, PAGES_FILE, O_RDONLY, error));
    return error_wrap(copy_pages(&set, memory, packed, FROM_SAVED, error), error,
                      "copying the saved pages");
}

int memory_file_create(int folder, uint64_t memory_bytes, struct error *error) {
    AUTO_CLOSE int fd = TRY(file_open(folder, MEMORY_FILE, O_RDWR | O_CREAT | O_EXCL, error));
    if (ftruncate(fd, (off_t)memory_bytes) < 0 || fchmod(fd, 0444) < 0)
        return error_system(error, "cannot make a memory file");
    return TAKE_FD(fd);
}

int pages_remove(int folder, struct error *error) {
    TRY(file_remove_tree(folder, WRITTEN_FILE, error));
    return file_remove_tree(folder, PAGES_FILE, error);
}

int pages_save_from_process(const struct process *vmm, int vm_folder, uint64_t memory_bytes,
                            int folder, struct error *error) {
    AUTO(layout_close) struct layout memory = {.fd = -1};
    TRY(layout_of_process(vmm, memory_bytes, O_RDONLY, &memory, error));
    AUTO_CLOSE int pagemap = TRY(process_open_file(vmm, "pagemap", O_RDONLY, error));

    AUTO(page_set_clear) struct page_set set = page_set_new(memory_bytes);
    if (file_exists(vm_folder, WRITTEN_FILE))
        TRY(page_set_load(&set, vm_folder, error));
    for (size_t i = 0; i < memory.count; i++)
        TRY(add_owned_pages(&set, pagemap, &memory.regions[i], error));
    return save(&set, &memory, folder, error);
}

int pages_save_from_sparse_file(int directory, const char *name, uint64_t memory_bytes, int folder,
                                struct error *error) {
    AUTO_CLOSE int fd = TRY(file_open(directory, name, O_RDONLY, error));
    AUTO(page_set_clear) struct page_set set = page_set_new(memory_bytes);
    for (off_t start = 0, end = 0; TRY(file_next_extent(fd, &start, &end, error)); start = end)
        page_set_add(&set, (uint64_t)start, (uint64_t)(end - start));
    return save(&set, &LAYOUT_OF_FILE(fd, memory_bytes), folder, error);
}

int pages_merge(const char *base, int folder, uint64_t memory_bytes, int vm_folder,
                struct error *error) {
    AUTO_CLOSE int merged = TRY(memory_file_create(vm_folder, memory_bytes, error));
    if (base) {
        AUTO_FREE char *path = text_format("%s/" MEMORY_FILE, base);
        AUTO_CLOSE int shared = TRY(file_open(AT_FDCWD, path, O_RDONLY, error));
        TRY(file_copy_content(shared, merged, error));
    }
    TRY(pages_apply_to_file(folder, memory_bytes, merged, error));
    return file_copy(folder, WRITTEN_FILE, vm_folder, WRITTEN_FILE, error);
}

int pages_apply_to_process(int folder, uint64_t memory_bytes, const struct process *vmm,
                           struct error *error) {
    AUTO(layout_close) struct layout memory = {.fd = -1};
    TRY(layout_of_process(vmm, memory_bytes, O_RDWR, &memory, error));
    return apply(folder, memory_bytes, &memory, error);
}

int pages_apply_to_file(int folder, uint64_t memory_bytes, int fd, struct error *error) {
    return apply(folder, memory_bytes, &LAYOUT_OF_FILE(fd, memory_bytes), error);
}
