/* Where the newest content of each volume is. The rules of store.h apply, but no scope does. */
#pragma once

#include "model/placement.h"
#include "store/store.h"

struct volume_place {
    struct organisation_id organisation;
    char item[STORED_ITEM_SIZE]; /* its copy in the archive; empty if it has none */
    struct node_id changed_on;   /* the node that has it newer than that; usually empty */
    struct sandbox_id writer;    /* may be empty */
    struct node_id writer_node;
};

/* Returns 0 if there is no record of it. */
int store_get_volume_place(struct store *store, const struct volume_id *id,
                           struct volume_place *ret_place, struct error *error);

int store_list_changed_volumes(struct store *store, const struct node_id *node,
                               struct text_list *ids, struct error *error);

/* ---- Inside a transaction ---- */

/* Lets a node change it. Returns 0 if another does, if `item` is no longer its copy, or if it is to
 * have no holder and has one. */
int store_begin_volume_change(struct store *store, const struct volume_id *id,
                              const struct node_id *node, const char *item, bool unheld,
                              struct error *error);

/* Returns 0, and does nothing, unless it was that node that changed it. */
int store_end_volume_change(struct store *store, const struct volume_id *id,
                            const struct node_id *node, const char *item, struct error *error);

/* Both give up what a lost node changed: in the volumes that one sandbox has, or in those that no
 * sandbox which is still there, or stranded there, writes. The second appends their ids. */
int store_revert_sandbox_volumes(struct store *store, const struct sandbox_id *id,
                                 const struct node_id *node, struct error *error);
int store_revert_idle_volumes(struct store *store, const struct node_id *node,
                              struct text_list *ids, struct error *error);

/* An operation puts its volumes' copies on record only as it ends. Moves `moment` back to when the
 * oldest that may have such a copy began. */
int store_limit_to_volume_writes(struct store *store, int64_t *moment, struct error *error);
