/* Stock images, which a script builds from Debian's packages, and the cache that keeps them.
 *
 * A cache entry is a folder named after the image and the hash of its script and arguments. It is
 * built under another name and renamed when complete, so an entry that exists is whole. */
#pragma once

#include "blob/blob.h"
#include "node/node.h"

#define STOCK_FILES_MAX 4

struct stock {
    const char *name;  /* its script is berth-build-NAME */
    const char *title; /* for people */
    const char *files[STOCK_FILES_MAX + 1];
};

/* Makes the stock's files blobs, and gives their digests in order. They come from the cache; or
 * else from what this data directory got last time; or else from a build. */
int stock_provide(const struct stock *stock, const struct node_settings *settings,
                  const struct blobs *blobs, int cancel_fd,
                  struct digest ret_digests[STOCK_FILES_MAX], struct error *error);

/* Returns whether stock_provide() would need no build. */
int stock_is_built(const struct stock *stock, const struct node_settings *settings,
                   struct error *error);
