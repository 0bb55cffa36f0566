/* Which node has each sandbox. The rules of store.h apply, but no scope does. Those that write do
 * so inside a transaction that excludes all others on the sandbox. */
#pragma once

#include "model/placement.h"
#include "store/store.h"

/* Returns 0 if there is no such sandbox. */
int store_get_placement(struct store *store, const struct sandbox_id *id,
                        struct placement *ret_placement, struct error *error);

/* Writes all but the node. */
int store_update_placement(struct store *store, const struct sandbox_id *id,
                           const struct placement *placement, struct error *error);

/* Gives the sandbox and its unfinished operations to a node, or to NODE_NONE. */
int store_move_sandbox(struct store *store, const struct sandbox_id *id, const struct node_id *node,
                       struct error *error);

/* The same for one that has no operation yet. Returns 0 if the node's generation is over, or it has
 * been cordoned. */
int store_place_sandbox(struct store *store, const struct sandbox_id *id,
                        const struct node_id *node, int64_t generation, struct error *error);

/* Notes that it has gone back to how it was at `from`. */
int store_note_recovery(struct store *store, const struct sandbox_id *id, int64_t from,
                        struct error *error);

int store_list_node_sandboxes(struct store *store, const struct node_id *node,
                              struct text_list *ids, struct error *error);
int store_is_on_node(struct store *store, const struct sandbox_id *id, const struct node_id *node,
                     struct error *error);
int store_count_node_sandboxes(struct store *store, const struct node_id *node,
                               struct error *error);

/* Those at rest, with no operation in line, that the archive lacks in their present state. */
int store_list_unstored_sandboxes(struct store *store, const struct node_id *node,
                                  struct text_list *ids, struct error *error);

/* Whether a sandbox is stranded on the node, and has no operation that has begun. */
int store_has_returnable(struct store *store, const struct node_id *node, struct error *error);

/* Inside a transaction that excludes all others. The first gives the node those, and the second
 * gives it all that were a single host's. */
int store_return_stranded(struct store *store, const struct node_id *node, struct error *error);
int store_inherit_local(struct store *store, const struct node_id *node, struct error *error);

/* Where a snapshot was taken. Both are empty if that is not known. */
struct snapshot_origin {
    struct node_id node;
    char platform[NODE_PLATFORM_SIZE];
};

int store_get_snapshot_origin(struct store *store, const struct snapshot_id *id,
                              struct snapshot_origin *ret_origin, struct error *error);
int store_set_snapshot_origin(struct store *store, const struct snapshot_id *id,
                              const struct node_id *node, const char *platform,
                              struct error *error);

/* Returns whether a snapshot, a sandbox, a volume or an unfinished operation has a use for the
 * archive's item.
 */
int store_needs_item(struct store *store, const char *item, struct error *error);

/* An organisation that has the release: the managing one, unless only others do. */
int store_find_release_organisation(struct store *store, const struct digest *digest,
                                    struct organisation_id *ret_organisation, struct error *error);
