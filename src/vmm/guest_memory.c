#include "vmm/guest_memory.h"

#include <sys/ioctl.h>

#include "base/file.h"
#include "base/text.h"

#define MAPS_SIZE_MAX (32 * MIB)

#define ENTRY_PRESENT (1ULL << 63)
#define ENTRY_SWAPPED (1ULL << 62)
#define ENTRY_FILE (1ULL << 61)

/* PAGEMAP_SCAN, of Linux 6.7, which Debian 12's headers lack. */
struct scan_request {
    uint64_t size, flags, start, end, stopped_at, ranges, range_count, pages_max;
    uint64_t inverted, all_of, any_of, reported;
};

struct scan_range {
    uint64_t start, end, kinds;
};

#define SCAN _IOWR('f', 16, struct scan_request)
#define SCAN_FILE (1U << 2)
#define SCAN_PRESENT (1U << 3)
#define SCAN_SWAPPED (1U << 4)

/* Lines are "start-end rw-p offset device inode path". */
static bool parse_mapping(const char *line, struct guest_region *ret_region) {
    const char *name = strrchr(line, '/') ?: "";
    const char *offset = text_after(strchr(line, ' ') ?: "", " rw-p ");
    if (!offset ||
        !(text_equal(name, "/" MEMORY_FILE) || text_equal(name, "/" MEMORY_FILE " (deleted)")))
        return false;

    *ret_region = (struct guest_region){.offset = strtoull(offset, NULL, 16),
                                        .address = strtoull(line, NULL, 16)};
    return true;
}

/* Whether it is a further piece of a region that something was laid over. */
static bool continues(const struct guest_memory *memory, const struct guest_region *mapping) {
    const struct guest_region *last = memory->count ? &memory->regions[memory->count - 1] : NULL;
    return last && last->address - last->offset == mapping->address - mapping->offset;
}

static int compare_regions(const void *a, const void *b) {
    uint64_t first = ((const struct guest_region *)a)->offset;
    uint64_t second = ((const struct guest_region *)b)->offset;
    return (first > second) - (first < second);
}

/* Each region reaches to the next. */
static bool tile(struct guest_memory *memory, uint64_t memory_bytes) {
    qsort(memory->regions, memory->count, sizeof *memory->regions, compare_regions);
    uint64_t end = memory_bytes;
    for (size_t i = memory->count; i-- > 0; end = memory->regions[i].offset) {
        if (memory->regions[i].offset >= end)
            return false;
        memory->regions[i].length = end - memory->regions[i].offset;
    }
    return end == 0;
}

int guest_memory_open(const struct process *vmm, uint64_t memory_bytes,
                      struct guest_memory *ret_memory, struct error *error) {
    AUTO_FREE char *path = text_format("/proc/%d/maps", vmm->pid);
    AUTO(buffer_clear) struct buffer maps = BUFFER_WITH_LIMIT(MAPS_SIZE_MAX);
    TRY(file_read(AT_FDCWD, path, &maps, error));

    struct guest_memory memory = {0};
    struct guest_region mapping;
    char *lines = (char *)maps.data;
    for (const char *line; memory.count < GUEST_REGIONS_MAX && (line = strsep(&lines, "\n"));)
        if (parse_mapping(line, &mapping) && !continues(&memory, &mapping))
            memory.regions[memory.count++] = mapping;
    if (!tile(&memory, memory_bytes))
        return error_set(error, ERROR_PROTOCOL, "the VMM does not map the guest's memory");

    memory.fd = TRY(process_open_file(vmm, "mem", O_RDONLY, error));
    *ret_memory = memory;
    return 0;
}

void guest_memory_close(struct guest_memory *memory) {
    close_fd(&memory->fd);
}

int guest_memory_read(const struct guest_memory *memory, uint8_t *ret_bytes, size_t length,
                      uint64_t offset, struct error *error) {
    for (size_t i = 0; i < memory->count; i++) {
        const struct guest_region *region = &memory->regions[i];
        uint64_t start = MAX(offset, region->offset);
        uint64_t end = MIN(offset + length, region->offset + region->length);
        if (start < end)
            TRY(file_read_at(memory->fd, ret_bytes + (start - offset), end - start,
                             (off_t)(region->address + (start - region->offset)), error));
    }
    return 0;
}

/* Takes time only for the parts that were touched. False if the kernel cannot do it. */
static bool scan_for(int pagemap, const struct guest_region *region, enum page_kind kind,
                     struct page_set *set) {
    const uint64_t excluded = kind == PAGES_OWNED ? SCAN_FILE : 0;
    struct scan_range ranges[256] = {0};
    struct scan_request request = {
        .size = sizeof request,
        .start = region->address,
        .end = region->address + region->length,
        .ranges = (uintptr_t)ranges,
        .range_count = ARRAY_SIZE(ranges),
        .inverted = excluded,
        .all_of = excluded,
        .any_of = SCAN_PRESENT | SCAN_SWAPPED,
        .reported = SCAN_PRESENT,
    };

    for (; request.start < request.end; request.start = request.stopped_at) {
        int count = ioctl(pagemap, SCAN, &request);
        if (count < 0 || request.stopped_at <= request.start)
            return false;
        for (int i = 0; i < count; i++)
            page_set_add(set, region->offset + (ranges[i].start - region->address),
                         ranges[i].end - ranges[i].start);
    }
    return true;
}

static int read_entries(int pagemap, const struct guest_region *region, enum page_kind kind,
                        struct page_set *set, struct error *error) {
    const size_t host_page = (size_t)sysconf(_SC_PAGESIZE);
    const uint64_t excluded = kind == PAGES_OWNED ? ENTRY_FILE : 0;
    uint64_t entries[4096];

    for (uint64_t at = 0; at < region->length;) {
        size_t count = MIN(ARRAY_SIZE(entries), (region->length - at) / host_page);
        off_t position = (off_t)((region->address + at) / host_page * sizeof *entries);
        TRY(file_read_at(pagemap, entries, count * sizeof *entries, position, error));

        for (size_t i = 0; i < count; i++, at += host_page)
            if (entries[i] & (ENTRY_PRESENT | ENTRY_SWAPPED) && !(entries[i] & excluded))
                page_set_add(set, region->offset + at, host_page);
    }
    return 0;
}

int guest_memory_add(const struct guest_memory *memory, const struct process *vmm,
                     enum page_kind kind, struct page_set *set, struct error *error) {
    AUTO_CLOSE int pagemap = TRY(process_open_file(vmm, "pagemap", O_RDONLY, error));
    for (size_t i = 0; i < memory->count; i++)
        if (!scan_for(pagemap, &memory->regions[i], kind, set))
            TRY(read_entries(pagemap, &memory->regions[i], kind, set, error));

    /* Of a process that has died, a scan finds nothing and reports no error. */
    uint8_t byte = 0;
    return guest_memory_read(memory, &byte, 1, 0, error);
}
