/* Volumes on this host.
 *
 *     volumes/ID/disk     a sparse ext4 disk, made at its first use and read only by guests
 *     volumes/ID/clean    empty; no guest has had the disk writable since its journal was emptied
 *     HOME/volumeN        a link to that disk, for a VM's Nth volume
 *
 * Theory of operation
 *
 * A restored VM has the devices that its snapshot had, each as writable as it was. So a machine
 * says which volumes' drives it has, such as "wr", and each such machine has its own base. That is
 * booted with placeholders of the largest size, which the guest never mounts. A restore opens the
 * volumes in their place; the VMM keeps the guest within a smaller one.
 *
 * The caller decides which sandboxes may have a volume. What is in one that no sandbox writes is
 * reached through a porter: a guest of the node's own, with no gateway, which ends once it is idle.
 * A porter that can write is gone before any sandbox gets its volume.
 *
 * Only one thread at a time may call these for a given volume. */
#pragma once

#include "model/volume.h"
#include "wire/stream.h"

struct node;

/* Before a sandbox's VM is given the volume. ERROR_CONFLICT if requests keep its porter busy. */
int node_prepare_volume(struct node *node, const struct volume_mount *mount, struct error *error);

/* The guest through which a volume is reached, and where that finds it. */
struct volume_way {
    size_t drive; /* among its volumes */
    bool writable;
    struct guest_route route; /* to a porter, which stays until this is released */
};

/* For a volume that no sandbox writes, and that if `writes` none reads. */
int node_reach_volume(struct node *node, const struct volume *volume, bool writes,
                      struct volume_way *ret_way, struct error *error);

/* Starts the arguments of a run of berth-guest-tool, as VOLUME_TOOL_USER. The verb comes next. */
void volume_tool_arguments(size_t drive, bool writable, struct text_list *arguments);
#define VOLUME_TOOL_USER "0"

/* For a volume that no sandbox has. Requests that are under way carry on. */
int node_remove_volume(struct node *node, const struct volume_id *id, struct error *error);
