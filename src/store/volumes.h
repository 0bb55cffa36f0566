/* Volumes' records. One that is neither retained nor held by a sandbox is dead: only the last two
 * functions of the first group still know it. Those that write do so inside a transaction. */
#pragma once

#include "store/store.h"

int store_add_volume(struct store *store, const struct volume *volume, struct error *error);

/* By its id or its name. ERROR_NOT_FOUND if there is none. Names, and the count below, are those
 * of scope_owner(). */
int store_get_volume(struct store *store, const char *reference, struct volume *ret_volume,
                     struct error *error);

/* Oldest first, from just after `after`, which may be NULL. */
int store_list_volumes(struct store *store, const struct volume_id *after, size_t limit,
                       struct volume_page *ret_page, struct error *error);
int store_count_volumes(struct store *store, struct error *error);

/* It is no longer retained, and its name is free. */
int store_release_volume(struct store *store, const struct volume_id *id, struct error *error);

int store_list_dead_volumes(struct store *store, struct text_list *ids, struct error *error);
int store_remove_volume(struct store *store, const struct volume_id *id, struct error *error);

/* The sandbox holds its volumes for as long as it has a record. */
int store_add_volume_holder(struct store *store, const struct sandbox *sandbox,
                            struct error *error);

int store_add_volume_operation(struct store *store, const struct volume_operation *operation,
                               struct error *error);

/* Returns whether there is one. */
int store_find_volume_operation(struct store *store, const struct operation_id *id,
                                struct volume_operation *ret_operation, struct error *error);
