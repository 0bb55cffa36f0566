/* The results of builds' steps: files named by their keys, in the folder build-cache/. An
 * organisation finds and replaces only its own; see node/owned_files.h.
 *
 * A build holds what it finds or makes by a hard link in a folder of its own, so nothing that it
 * needs can be evicted from under it. Files never change. When they come to more than the operator
 * allows, or the host is short of disk, those that were used longest ago go. */
#pragma once

#include "node/internal.h"
#include "node/owned_files.h"

struct cache {
    struct node *node;
    struct organisation_id owner;
    bool force;       /* only what this build has made is found */
    struct home home; /* the build's own folder, in drafts/ */
    int held;         /* that folder; the files in it are named by their keys too */
    int shared;
};

/* `ret_cache` starts zeroed, and needs closing either way. */
int cache_open(struct node *node, const struct organisation_id *owner, bool force,
               struct cache *ret_cache, struct error *error);
void cache_close(struct cache *cache);

/* Whether there is such a result. If so it is now held. */
bool cache_find(const struct cache *cache, const struct digest *key);

/* Whether this build has found or made it already. */
bool cache_holds(const struct cache *cache, const struct digest *key);

char *cache_path(const struct cache *cache, const struct digest *key); /* of one that is held */

/* Returns a new, empty file that is held under the key. */
int cache_create(const struct cache *cache, const struct digest *key, struct error *error);

/* Offers it to later builds, once it is whole. */
int cache_share(const struct cache *cache, const struct digest *key, struct error *error);

void cache_release(const struct cache *cache, const struct digest *key);

/* Evicts what has to go. Sharing does this too. */
int cache_trim(const struct cache *cache, struct error *error);

/* Makes a held file a blob, and gives its digest. */
int cache_make_blob(const struct cache *cache, const struct digest *key, struct digest *ret_blob,
                    struct error *error);

/* A result that is a blob is cached as its digest, and counts for as long as that blob exists. */
bool cache_find_blob(const struct cache *cache, const struct digest *key, struct digest *ret_blob);
int cache_note_blob(const struct cache *cache, const struct digest *key, const struct digest *blob,
                    struct error *error);
