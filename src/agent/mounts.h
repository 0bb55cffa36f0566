/* The guest's filesystems.
 *
 * The root is an overlay of the sandbox's disk on the template. The disk holds:
 *
 *     upper/, work/    the overlay's
 *     storage/         for container engines, whose own overlays cannot sit on another
 *
 * An image needs no folder of its own: missing mount points are made. */
#pragma once

#include "agent/options.h"
#include "agent/walk.h"

/* Gives the initramfs its /dev and /proc. */
int mounts_prepare(struct error *error);

/* Makes the overlay the root, and mounts everything else in it. */
int mounts_switch_root(const struct options *options, struct error *error);

/* They stay open. */
const struct layers *mounts_layers(void);

/* Writes out what was written to the sandbox's disk and its volumes. */
int mounts_flush_disk(struct error *error);

/* The same, and leaves the disk clean. Nothing can be written to it afterwards, and trying may
 * block for good. */
int mounts_seal_disk(struct error *error);
