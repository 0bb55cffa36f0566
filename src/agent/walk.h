/* A walk over the differences between the root filesystem and the template, in short steps.
 *
 * Theory of operation
 *
 * What a file is now comes from the overlay itself, so whiteouts and the like need no decoding. The
 * upper layer only says where to look. A folder is "aligned" if the overlay shows the template's
 * folder of the same path through it: its parent is aligned, and it is neither opaque nor renamed.
 * There, only the names in the upper layer can differ. In any other folder every name on either
 * side is compared, which lists all that was added or removed along with the folder.
 *
 * Paths come in the order of wire/path.h. The root folder itself is not compared. What changes
 * during a walk may or may not be seen. */
#pragma once

#include "wire/message.h"

/* A folder at this depth, or with a longer path, is marked `truncated` and is not entered. */
#define WALK_DEPTH_MAX 256
#define WALK_FOLDER_PATH_MAX (WIRE_DIFF_PATH_MAX - 1 - NAME_MAX)

/* The top folders. */
struct layers {
    int merged; /* the overlay, with nothing mounted in it */
    int template;
    int upper;
};

struct walk;

/* Borrows the layers. `allowance` is roughly the most bytes that it spends on names. */
struct walk *walk_new(const struct layers *layers, size_t allowance);
void walk_free(struct walk *walk);
DEFINE_AUTO_POINTER(struct walk, walk_free)

/* Makes it go on from just after `after`: "" or a plain path, which need not exist. It keeps what
 * it has read of the folders on the way there. After a failure here or below, only free it. */
int walk_seek(struct walk *walk, const char *after, struct error *error);

enum walk_outcome {
    WALK_WORKING,
    WALK_FOUND, /* the difference is filled in; its path is valid until the next call */
    WALK_ENDED,
};

int walk_step(struct walk *walk, struct wire_difference *ret_difference, struct error *error);

/* Every difference up to and including this path has been given. */
const char *walk_position(const struct walk *walk);
