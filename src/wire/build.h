/* What the server asks of berth-guest-tool in a builder VM.
 *
 * Theory of operation
 *
 * A builder has two more disks than a sandbox. The *image* disk holds a root filesystem, which the
 * guest grows as it fills. The *work* disk has a sandbox's layout, and its upper/ is laid over the
 * image to make the *stage*: the files that steps see and change.
 *
 * Each job is one run of "berth-guest-tool build". It mounts what it needs and leaves both disks
 * unmounted, so between two jobs the host may copy them or replace what they hold. Its input is the
 * job's length in four bytes, the job, and then any bytes that the job takes. */
#pragma once

#include "wire/message.h"

#define BUILD_IMAGE_DEVICE "/dev/vdd"
#define BUILD_WORK_DEVICE "/dev/vde"

#define BUILD_JOB_SIZE_MAX (2 * MIB)
#define BUILD_DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define BUILD_DISK_ADVICE "the builder's disk is full; raise build_config.disk_bytes"

/* For `mode`: each file keeps the one that it comes with. */
#define BUILD_OWN_MODE 010000

/* The values are part of the cache's keys: only append. */
enum build_action {
    /* These change the image. */
    BUILD_LAYER,    /* takes an OCI layer */
    BUILD_FLATTEN,  /* moves into it what the work disk has changed */
    BUILD_SNAPSHOT, /* the same for a sandbox's disk, without what its agent put there */

    /* Makes the folder `path`, if any. Prints the filesystem's size, and then the offset and the
     * length of each free range in it. Each is a number of bytes, written in eight. */
    BUILD_MEASURE,

    /* These work on the stage. */
    BUILD_FOLDER, /* makes `path`, for `user` */
    BUILD_COPY,   /* takes the sources; see struct recipe_copy */
    BUILD_RUN,    /* prints what the command does */
    BUILD_EXPORT, /* prints the paths `arguments` as an archive for BUILD_COPY */
    BUILD_ACTION_COUNT,
};

struct wire_build {
    uint64_t action;      /* enum build_action */
    const char *path;     /* absolute: a folder, or a copy's destination */
    const char *user;     /* "USER[:GROUP]", or "" for root */
    wire_texts arguments; /* of a copy: none, or the path in its archive of the only source */
    wire_texts environment;

    /* Of a copy. */
    uint64_t is_file;      /* it takes one file, and not an archive */
    const char *name;      /* of that file; may be "" */
    uint64_t mode;         /* or BUILD_OWN_MODE */
    uint64_t keeps_owners; /* unless there is a `user` */
    uint64_t unpacks;

    const char *digest;  /* of what it takes; the host has checked it */
    const char *diff_id; /* of a layer */

    /* The installation's authority, as PEM: a command is to trust it, or a snapshot to lose it. */
    const char *certificate;
};

/* Appends the job, after its length. */
void wire_build_append(struct buffer *buffer, const struct wire_build *job);

extern const struct schema wire_build_schema;

/* A path as seen from the root, with no ".", ".." or spare slash, and no slash at either end. So
 * the root is "". It looks at no file, and ".." stops at the root. */
char *build_path_clean(const char *path);
