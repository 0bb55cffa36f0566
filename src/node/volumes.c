#include "node/volumes.h"

#include "base/text.h"
#include "node/disk.h"
#include "node/disposal.h"
#include "node/porters.h"
#include "node/volume_drives.h"

/* Returns the volume's folder, with a disk in it that is on stable storage. */
static int provide(struct node *node, const struct volume_id *id, uint32_t size_gib,
                   struct error *error) {
    AUTO_FREE char *path =
        text_format("%s/" VOLUMES_FOLDER "/%s", node->settings.data_directory, id->text);
    AUTO_CLOSE int folder = TRY(directory_make(AT_FDCWD, path, 0700, error));
    if (file_exists(folder, VOLUME_DISK))
        return TAKE_FD(folder);

    AUTO_FREE char *draft = text_format("%s/draft", path);
    TRY(room_require_disk(node, NULL, error));
    TRY(disk_make(draft, size_gib * KIB, error));
    TRY(file_sync(folder, "draft", error));
    TRY(file_rename(folder, "draft", VOLUME_DISK, error));
    return TAKE_FD(folder);
}

static int make_way_for_writer(struct node *node, const struct volume_id *id, int folder,
                               struct error *error) {
    TRY(porter_end(node->porters, id, error));
    TRY(file_remove_tree(folder, VOLUME_CLEAN_MARK, error));
    return file_sync(folder, ".", error);
}

static int empty_journal(struct node *node, const struct volume_id *id, struct error *error) {
    AUTO(porter_release) struct porter *porter = NULL;
    TRY(porter_start(node->porters, id, true, &porter, error));
    porter_dismiss(node->porters, id);
    return drives_run(porter_home(porter), 0, "settle", NULL, error);
}

/* Without the mark, no reader has the disk yet: each comes through here first. */
static int make_way_for_readers(struct node *node, const struct volume_id *id, int folder,
                                struct error *error) {
    if (file_exists(folder, VOLUME_CLEAN_MARK))
        return 0;

    TRY(porter_end(node->porters, id, error));
    TRY(empty_journal(node, id, error));
    TRY(porter_end(node->porters, id, error));
    TRY(file_sync(folder, VOLUME_DISK, error));
    TRY(file_touch(folder, VOLUME_CLEAN_MARK, error));

    /* Or after a power cut, a porter would write under the caches of suspended readers. */
    return file_sync(folder, ".", error);
}

static int make_way(struct node *node, const struct volume_id *id, uint32_t size_gib, bool writable,
                    struct error *error) {
    AUTO_CLOSE int folder = TRY(provide(node, id, size_gib, error));
    return writable ? make_way_for_writer(node, id, folder, error)
                    : make_way_for_readers(node, id, folder, error);
}

int node_prepare_volume(struct node *node, const struct volume_mount *mount, struct error *error) {
    return make_way(node, &mount->volume, mount->size_gib, mount->writable, error);
}

int node_reach_volume(struct node *node, const struct volume *volume, bool writes,
                      struct volume_way *ret_way, struct error *error) {
    if (writes)
        TRY(room_require_disk(node, NULL, error));

    struct porter *porter = porter_find(node->porters, &volume->id, writes);
    if (!porter) {
        bool writable = volume->holders == 0;
        TRY(porter_end(node->porters, &volume->id, error));
        TRY(make_way(node, &volume->id, volume->size_gib, writable, error));
        TRY(porter_start(node->porters, &volume->id, writable, &porter, error));
    }

    *ret_way =
        (struct volume_way){0, porter_home(porter)->mounts.items[0].writable, porter_route(porter)};
    return 0;
}

int node_remove_volume(struct node *node, const struct volume_id *id, struct error *error) {
    porter_dismiss(node->porters, id);

    AUTO_FREE char *path = text_format(VOLUMES_FOLDER "/%s", id->text);
    AUTO(disposal_finish) struct disposal disposal = {0};
    TRY(disposal_remove(&disposal, node, node->folder, path, error));
    return file_sync(node->folder, VOLUMES_FOLDER, error);
}
