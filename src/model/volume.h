/* Volumes: disks that outlive sandboxes, and where a sandbox has them mounted. */
#pragma once

#include "model/id.h"

#define VOLUMES_MAX 1000 /* for each organisation */
#define VOLUME_NAME_MAX 128
#define VOLUME_GIB_DEFAULT 10
#define VOLUME_GIB_MAX 128
#define VOLUME_BYTES_MAX ((uint64_t)VOLUME_GIB_MAX << 30)
#define VOLUME_MOUNTS_MAX 4
#define VOLUME_MOUNT_PATH_MAX 255

/* The `reason` of ERROR_CONFLICT when a sandbox's mount is in the way. */
#define VOLUME_IN_USE_REASON "volume_in_use"

/* And that of a failure to give one to a guest. */
#define VOLUME_UNUSABLE_REASON "volume_unusable"

DEFINE_ID(volume_id, "")

struct volume_mount {
    /* A request has one of these: an id or a name, or the size of a volume that is made for the
     * sandbox and goes with it. A sandbox's record has the id, the size and any name. */
    struct volume_id volume;
    char name[VOLUME_NAME_MAX + 1];
    uint32_t size_gib;

    char path[VOLUME_MOUNT_PATH_MAX + 1];
    bool writable;
};

/* Zeroed, it is empty. */
struct volume_mounts {
    struct volume_mount *items;
    size_t count;
};

struct volume {
    struct volume_id id;
    char name[VOLUME_NAME_MAX + 1]; /* may be empty */
    uint32_t size_gib;
    bool retained; /* or else it goes with its sandbox */
    int64_t created_at;

    /* Of the sandboxes that have it, whatever their states: the oldest, and its mount. */
    unsigned holders;
    struct sandbox_id holder;
    char path[VOLUME_MOUNT_PATH_MAX + 1];
    bool has_writer;
};

struct volume_page {
    struct volume *items;
    size_t count;
    bool more;
};

void volume_page_clear(struct volume_page *page);
DEFINE_AUTO_VALUE(struct volume_page, volume_page_clear)

/* That a volume was made or deleted. Either is done once it is on record. */
struct volume_operation {
    struct operation_id id;
    struct volume_id volume;
    bool deletes;
    int64_t created_at;
};

/* Errors name `field`. */
int volume_name_check(const char *field, const char *name, struct error *error);
int volume_size_check(const char *field, int64_t size_gib, struct error *error);

/* Sets the mount's id or its name, whichever `text` is. */
int volume_mount_refer(struct volume_mount *mount, const char *field, const char *text,
                       struct error *error);

/* Adds a copy of `mount` at `path`, which must be plain and apart from the others. */
int volume_mounts_add(struct volume_mounts *mounts, const struct volume_mount *mount,
                      const char *field, const char *path, struct error *error);

bool volume_mounts_have_writer(const struct volume_mounts *mounts);

/* For storing and comparing. No mounts are NULL. */
char *volume_mounts_encode(const struct volume_mounts *mounts);
bool volume_mounts_decode(const char *text, struct volume_mounts *ret_mounts);

void volume_mounts_clear(struct volume_mounts *mounts);
DEFINE_AUTO_VALUE(struct volume_mounts, volume_mounts_clear)
