/* Images that a recipe script builds from Debian's packages, and the cache that keeps them.
 *
 * A cache entry is a folder named after the recipe and the hash of its script and arguments. It is
 * built under another name and renamed when complete, so an entry that exists is whole. */
#pragma once

#include "blob/blob.h"
#include "node/node.h"

#define RECIPE_FILES_MAX 4

struct recipe {
    const char *name;  /* its script is berth-build-NAME */
    const char *title; /* for people */
    const char *files[RECIPE_FILES_MAX + 1];
};

/* Makes the recipe's files blobs, and gives their digests in order. They come from the cache; or
 * else from what this data directory got last time; or else from a build. */
int recipe_provide(const struct recipe *recipe, const struct node_settings *settings,
                   const struct blobs *blobs, int cancel_fd,
                   struct digest ret_digests[RECIPE_FILES_MAX], struct error *error);

/* Returns whether recipe_provide() would need no build. */
int recipe_is_built(const struct recipe *recipe, const struct node_settings *settings,
                    struct error *error);
