/* Removing files without waiting for the filesystem to free their blocks, which takes time in
 * proportion to their size.
 *
 * The names go at once. The files are kept open, and another thread closes them, so there is
 * nothing to clear up after a crash. */
#pragma once

#include "node/internal.h"

#define DISPOSAL_FILES_MAX 16

/* Zeroed, it holds nothing. */
struct disposal {
    int files[DISPOSAL_FILES_MAX];
    size_t count;
};

/* As file_remove_tree(). The blocks are freed before it returns if the disk is short of room. */
int disposal_remove(struct disposal *disposal, const struct node *node, int directory,
                    const char *path, struct error *error);

/* Sets the freeing off. Flush the removal first, or that may have to wait for it. */
void disposal_finish(struct disposal *disposal);
DEFINE_AUTO_VALUE(struct disposal, disposal_finish)

/* Waits a while for all that was set off, and returns whether there was any. */
bool disposals_await(void);
