/* Volumes in a cluster. On a single host these do nothing.
 *
 * A volume's content is its copy in the archive, unless the store names the one node that is
 * changing it. Any worker fetches the copy to read it. To change it, a worker first puts that on
 * record, and others then wait until it has stored a new copy. A sandbox's writable volumes are
 * stored whenever the sandbox is, and go on record with it, so the two always fit each other. What
 * is written with no sandbox is stored by the next round of upkeep. */
#pragma once

#include "control/task.h"

#define VOLUME_ITEM_PREFIX "volume-"

enum volume_use {
    VOLUME_READ,
    VOLUME_WRITE_BY_HOLDER,
    VOLUME_WRITE_UNHELD,
};

/* With the volume's lock: makes this node's disk the newest. ERROR_UNAVAILABLE while another node
 * has changes that it has yet to store. */
int cluster_provide_volume(struct control *control, const struct volume_id *id, enum volume_use use,
                           struct error *error);

/* For a task's sandbox: before it gets a VM, once it has none, and in the transaction that ends the
 * attempt. */
int cluster_provide_volumes(struct task *task, struct error *error);
int cluster_store_volumes(struct task *task, struct error *error);
int cluster_save_volumes(struct task *task, struct error *error);

/* Stores those that this node has changed and no sandbox here writes, and removes its copies of
 * those that are gone. */
int cluster_tend_volumes(struct control *control, struct error *error);

/* For a worker that joins: what it changed before may have been given up. */
void cluster_doubt_volumes(struct control *control);

/* For a node that is lost, once its sandboxes have been dealt with. */
int cluster_revert_volumes(struct control *control, const struct node_id *lost,
                           struct error *error);
