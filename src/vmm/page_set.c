#include "vmm/page_set.h"

#include "base/file.h"
#include "base/memory.h"

#define PAGE_BYTES ((uint64_t)4096)
#define WORD_BITS 64

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the words are stored as they are");

struct page_set page_set_new(uint64_t memory_bytes) {
    size_t count = memory_bytes / PAGE_BYTES / WORD_BITS;
    return (struct page_set){NEW_ARRAY(uint64_t, count), count};
}

void page_set_clear(struct page_set *set) {
    free(TAKE_POINTER(set->words));
}

void page_set_add(struct page_set *set, uint64_t offset, uint64_t length) {
    size_t end = MIN(howmany(offset + length, PAGE_BYTES), set->word_count * WORD_BITS);
    for (size_t page = offset / PAGE_BYTES; page < end; page++)
        set->words[page / WORD_BITS] |= 1ULL << (page % WORD_BITS);
}

/* The first page from `page` on that is in the set, or that is not; else the end of memory. */
static size_t find(const struct page_set *set, size_t page, bool member) {
    uint64_t wanted = UINT64_MAX << (page % WORD_BITS);
    for (size_t i = page / WORD_BITS; i < set->word_count; i++, wanted = UINT64_MAX) {
        uint64_t hits = (member ? set->words[i] : ~set->words[i]) & wanted;
        if (hits)
            return i * WORD_BITS + (size_t)__builtin_ctzll(hits);
    }
    return set->word_count * WORD_BITS;
}

bool page_set_next(const struct page_set *set, struct page_run *run) {
    size_t start = find(set, (run->offset + run->length) / PAGE_BYTES, true);
    size_t end = find(set, start, false);
    *run = (struct page_run){start * PAGE_BYTES, (end - start) * PAGE_BYTES,
                             run->packed_at + run->length};
    return end > start;
}

int page_set_load(struct page_set *set, int folder, struct error *error) {
    AUTO_CLOSE int fd = TRY(file_open(folder, PAGE_SET_FILE, O_RDONLY, error));
    return error_wrap(file_read_at(fd, set->words, set->word_count * sizeof *set->words, 0, error),
                      error, "reading the list of saved pages");
}

int page_set_store(const struct page_set *set, int folder, struct error *error) {
    return file_replace(folder, PAGE_SET_FILE, set->words, set->word_count * sizeof *set->words,
                        0600, FILE_VOLATILE, error);
}
