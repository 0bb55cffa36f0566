/* Searches, each of which walks one index. The rules of store.h apply, but outside any scope they
 * look only at the managing organisation. */
#pragma once

#include "model/search.h"
#include "store/store.h"

/* The sandboxes come without their environment. */
int store_search_sandboxes(struct store *store, const struct sandbox_search *search, size_t limit,
                           struct sandbox_page *ret_page, struct error *error);

int store_search_snapshots(struct store *store, const struct snapshot_search *search, size_t limit,
                           struct snapshot_page *ret_page, struct error *error);

/* Call after a sandbox's metadata has changed. */
int store_index_metadata(struct store *store, const struct sandbox_id *id, struct error *error);
