/* The API's collections. */
#pragma once

#include "cli/client/remote.h"

/* Calls `visit` with each page, until that fails. `path` may have a query. */
int remote_list_pages(struct remote *remote, const char *path,
                      int (*visit)(void *context, const json_t *page, struct error *error),
                      void *context, struct error *error);

/* Gives the items of all its pages, as one array. */
int remote_list(struct remote *remote, const char *path, json_t **ret_items, struct error *error);

/* The same for a collection of one sandbox, such as "processes". */
int remote_list_of(struct remote *remote, const struct sandbox_id *sandbox, const char *collection,
                   json_t **ret_items, struct error *error);
