#include "agent/listing.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#define NAMES_PER_CALL 256
#define NAME_OVERHEAD 32 /* a pointer and the allocator's share */

static size_t cost_of(const char *name) {
    return strlen(name) + NAME_OVERHEAD;
}

static void drop(struct listing *listing, char *name) {
    listing->cost -= cost_of(name);
    free(name);
}

static void keep_first(struct listing *listing, size_t count) {
    while (listing->count > count)
        drop(listing, listing->names[--listing->count]);
}

static void close_stream(struct listing *listing) {
    if (listing->stream)
        closedir(TAKE_POINTER(listing->stream));
}

void listing_clear(struct listing *listing) {
    close_stream(listing);
    keep_first(listing, 0);
    free(TAKE_POINTER(listing->names));
    free(TAKE_POINTER(listing->ceiling));
    listing->capacity = 0;
    listing->folders_read = 0;
    listing->begun = false;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void sort_without_repeats(struct listing *listing) {
    if (listing->count == 0)
        return;
    qsort(listing->names, listing->count, sizeof *listing->names, compare_names);

    size_t kept = 1;
    for (size_t i = 1; i < listing->count; i++) {
        if (text_equal(listing->names[i], listing->names[kept - 1]))
            drop(listing, listing->names[i]);
        else
            listing->names[kept++] = listing->names[i];
    }
    listing->count = kept;
}

/* Leaves the highest quarter of the names to a later batch. */
static void lower_ceiling(struct listing *listing) {
    sort_without_repeats(listing);
    size_t kept = listing->count * 3 / 4;
    if (kept == 0)
        return;

    free(listing->ceiling);
    listing->ceiling = text_duplicate(listing->names[kept]);
    keep_first(listing, kept);
}

static void offer(struct listing *listing, const char *name) {
    if (text_equal(name, ".") || text_equal(name, "..") || strcmp(name, listing->floor) <= 0 ||
        (listing->ceiling && strcmp(name, listing->ceiling) >= 0))
        return;

    if (listing->count == listing->capacity) {
        listing->capacity = MAX(16, 2 * listing->capacity);
        listing->names = memory_resize(listing->names, listing->capacity, sizeof *listing->names);
    }
    listing->names[listing->count++] = text_duplicate(name);
    listing->cost += cost_of(name);
    if (listing->cost > listing->allowance)
        lower_ceiling(listing);
}

/* Returns 1 at the folder's end. One that has been removed meanwhile ends at once. */
static int read_some(struct listing *listing, int folder, struct error *error) {
    if (!listing->stream) {
        AUTO_CLOSE int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        listing->stream = fd < 0 ? NULL : fdopendir(fd);
        if (!listing->stream)
            return errno == ENOENT ? 1 : error_system(error, "cannot open the folder");
        (void)TAKE_FD(fd);
    }

    for (size_t i = 0; i < NAMES_PER_CALL; i++) {
        errno = 0;
        const struct dirent *entry = readdir(listing->stream);
        if (!entry && errno != 0)
            return error_system(error, "cannot read the folder");
        if (!entry) {
            close_stream(listing);
            return 1;
        }
        offer(listing, entry->d_name);
    }
    return 0;
}

/* Returns 1 once the batch is whole. */
static int fill(struct listing *listing, struct error *error) {
    while (listing->folders_read < LISTING_FOLDERS) {
        int folder = listing->folders[listing->folders_read];
        if (folder >= 0 && !TRY(read_some(listing, folder, error)))
            return 0;
        if (++listing->folders_read == LISTING_FOLDERS)
            sort_without_repeats(listing);
    }
    return 1;
}

static void begin_batch(struct listing *listing, const char *floor) {
    listing_clear(listing);
    text_copy(listing->floor, sizeof listing->floor, floor);
    listing->begun = true;
}

static const char *first_above(const struct listing *listing, const char *after) {
    size_t low = 0;
    size_t high = listing->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(listing->names[middle], after) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < listing->count ? listing->names[low] : NULL;
}

int listing_next(struct listing *listing, const char *after, const char **ret_name,
                 struct error *error) {
    if (!listing->begun || strcmp(after, listing->floor) < 0)
        begin_batch(listing, after);
    if (!TRY(fill(listing, error)))
        return 0;

    const char *name = first_above(listing, after);
    if (!name && listing->ceiling) {
        begin_batch(listing, after);
        return 0;
    }
    *ret_name = name;
    return 1;
}
