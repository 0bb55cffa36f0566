/* A set of a guest's pages: a bit for each 4 KiB of its memory, whatever the host's page size. */
#pragma once

#include "base/error.h"

#define PAGE_SET_FILE "written"

struct page_set {
    uint64_t *words;
    size_t word_count;
};

/* Pages of the set that lie next to each other. All three are in bytes. */
struct page_run {
    uint64_t offset; /* in guest memory */
    uint64_t length;
    uint64_t packed_at; /* where it starts if the set's pages are put end to end */
};

struct page_set page_set_new(uint64_t memory_bytes);
void page_set_clear(struct page_set *set);
DEFINE_AUTO_VALUE(struct page_set, page_set_clear)

/* Adds every page that the range touches, and ignores what is past the guest's memory. */
void page_set_add(struct page_set *set, uint64_t offset, uint64_t length);

/* Moves `run` on to the next one; a zeroed run is before the first. False after the last, when
 * `packed_at` is the size of the whole set. */
bool page_set_next(const struct page_set *set, struct page_run *run);

/* Loading replaces what the set held. */
int page_set_load(struct page_set *set, int folder, struct error *error);
int page_set_store(const struct page_set *set, int folder, struct error *error);
