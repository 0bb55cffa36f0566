/* The builder's two disks, which wire/build.h describes. They are mounted where only this process
 * and its children see them. */
#pragma once

#include "base/error.h"

#define DISKS_SCRATCH "/mnt"
#define DISKS_WORK DISKS_SCRATCH "/work"
#define DISKS_UPPER DISKS_WORK "/upper"

enum disks_view {
    VIEW_IMAGE, /* the image disk, writable */
    VIEW_MERGE, /* the same, with the work disk beside it */
    VIEW_STAGE, /* the overlay */
};

/* Mounts a root, and makes it the current folder. */
int disks_enter(enum disks_view view, struct error *error);

/* Writes everything out, and unmounts it. */
int disks_leave(struct error *error);

/* While the image is the current folder: grows it if it is nearly full. */
int disks_grow_image(struct error *error);

/* Likewise: prints what BUILD_MEASURE does. */
int disks_measure_image(struct error *error);

bool disks_work_is_full(void);

/* Calls `work` with the current folder as this process's root. */
int root_confine(int (*work)(void *context, struct error *error), void *context,
                 struct error *error);
