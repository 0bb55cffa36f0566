/* Reading and writing a large file past the page cache, where its filesystem allows.
 *
 * In a guest, filling the cache costs several times as much as the copy itself, pushes the
 * workload's own pages out, and makes every later snapshot larger. */
#pragma once

#include "base/error.h"

#define BULK_BLOCK_SIZE MIB

/* Below this the cache is cheap, and the file is likely to be wanted from it. */
#define BULK_FILE_SIZE_MIN (2 * MIB)

struct bulk {
    int fd;             /* borrowed; used from its own offset on */
    uint8_t *blocks[2]; /* for the caller to fill or be filled; never reused once it is ended */
};

int bulk_begin(int fd, struct bulk *ret_bulk, struct error *error);

/* `block` is one of the two. Reading returns how many bytes came, which is 0 at the end. */
int bulk_read(const struct bulk *bulk, uint8_t *block, size_t most, struct error *error);
int bulk_write(const struct bulk *bulk, const uint8_t *block, size_t length, struct error *error);

/* Leaves the file as any other. Accepts one that is zeroed. */
void bulk_end(struct bulk *bulk);
DEFINE_AUTO_VALUE(struct bulk, bulk_end)
