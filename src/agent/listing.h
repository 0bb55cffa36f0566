/* The names in one or two folders, in order, read a little at a time and in bounded memory.
 *
 * It holds a batch: the lowest names above some floor, as many as fit. A folder with more than that
 * is read once for each batch. */
#pragma once

#include <dirent.h>
#include <limits.h>

#include "base/error.h"

#define LISTING_FOLDERS 2

/* Zeroed but for the first two members, it is ready for use. */
struct listing {
    int folders[LISTING_FOLDERS]; /* borrowed; negative for none */
    size_t allowance;             /* bytes */
    size_t cost;                  /* how much of that it uses */

    /* Private. */
    bool begun;
    size_t folders_read;
    DIR *stream;
    char floor[NAME_MAX + 1];
    char *ceiling; /* the lowest name that did not fit, or NULL */
    char **names;
    size_t count;
    size_t capacity;
};

/* Returns 0 if it has more reading to do first; call again. Otherwise *ret_name is the first name
 * above `after`, valid until the next call, or NULL if there is none. */
int listing_next(struct listing *listing, const char *after, const char **ret_name,
                 struct error *error);

void listing_clear(struct listing *listing);
