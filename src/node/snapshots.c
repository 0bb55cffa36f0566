/* Taking snapshots, and removing them.
 *
 * A snapshot has the shape of a suspended sandbox's folder. It is put together in drafts/, and gets
 * its name only when it is whole. The guest waits just for its memory and disk to be copied: the
 * checksums and the flush come after it runs again. */
#include "base/text.h"
#include "node/manifest.h"
#include "node/residents.h"
#include "node/volume_drives.h"

static int copy_disk_and_machine(const struct home *home, const struct home *draft,
                                 struct error *error) {
    struct machine machine;
    AUTO_CLOSE int folder = TRY(directory_open(AT_FDCWD, draft->path, error));
    TRY(manifest_read_machine(home->path, &machine, error));
    TRY(machine_write(folder, &machine, FILE_VOLATILE, error));
    return file_copy(AT_FDCWD, home->disk, AT_FDCWD, draft->disk, error);
}

/* A saved VM's files never change. The manifest comes along, so damage is not made to look sound.
 */
static int link_saved(const struct home *home, int target, struct error *error) {
    TRY(manifest_check(home->path, error));
    AUTO_CLOSE int source = TRY(directory_open(AT_FDCWD, home->saved, error));
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(source, ".", &names, error));
    for (size_t i = 0; i < names.count; i++)
        if (linkat(source, names.items[i], target, names.items[i], 0) < 0)
            TRY(file_copy(source, names.items[i], target, names.items[i], error));
    return 0;
}

static int fill(struct node *node, const struct home *home, const struct home *draft,
                struct error *error) {
    TRY(room_require_disk(node, home->disk, error));
    TRY(home_make(draft, error));
    AUTO_CLOSE int saved = TRY(home_make_saved(draft, error));
    TRY(file_exists(AT_FDCWD, home->saved) ? link_saved(home, saved, error)
                                           : home_save_vm(node, home, saved, error));
    TRY(drives_copy_links(home, draft, error));
    return copy_disk_and_machine(home, draft, error);
}

int node_capture(struct node *node, const struct sandbox_id *id, const struct snapshot_id *snapshot,
                 bool resume, struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, SANDBOXES_FOLDER, id->text);
    AUTO(home_clear) struct home draft = home_at(node, DRAFTS_FOLDER, snapshot->text);
    AUTO(home_clear) struct home whole = home_at(node, SNAPSHOTS_FOLDER, snapshot->text);

    /* An earlier attempt's will do, unless it was never flushed and the power was cut. */
    int result = 0;
    if (!file_exists(AT_FDCWD, whole.path) || manifest_check(whole.path, NULL) < 0) {
        TRY(node_remove_snapshot(node, snapshot, error));
        result = fill(node, &home, &draft, error);
    }
    if (result >= 0 && resume)
        result = node_resume(node, id, error);
    if (result < 0)
        file_remove_tree(AT_FDCWD, draft.path, NULL);
    return result;
}

static int seal(struct node *node, const struct home *draft, const struct home *whole,
                enum file_durability durability, struct error *error) {
    AUTO_FREE char *manifest = text_format("%s/" MANIFEST_FILE, draft->saved);
    struct machine machine;
    TRY(machine_read(AT_FDCWD, draft->path, &machine, error));
    if (!file_exists(AT_FDCWD, manifest))
        TRY(manifest_write(draft->path, "saved", &machine, error));
    if (durability == FILE_DURABLE) {
        TRY(folder_flush(draft->saved, error));
        TRY(folder_flush(draft->path, error));
    }
    return home_publish(node, draft, whole, error);
}

int node_seal_snapshot(struct node *node, const struct snapshot_id *id,
                       enum file_durability durability, struct snapshot *snapshot,
                       struct error *error) {
    AUTO(home_clear) struct home draft = home_at(node, DRAFTS_FOLDER, id->text);
    AUTO(home_clear) struct home whole = home_at(node, SNAPSHOTS_FOLDER, id->text);
    if (!file_exists(AT_FDCWD, whole.path))
        TRY(seal(node, &draft, &whole, durability, error));
    if (durability == FILE_DURABLE)
        TRY(file_sync(node->folder, SNAPSHOTS_FOLDER, error));

    struct saved_usage usage;
    TRY(manifest_measure(whole.path, &usage, error));
    AUTO_FREE char *mark = text_format("%s/" UNCLEAN_MARK, whole.saved);
    snapshot->size_bytes = MAX(usage.bytes, 1);
    snapshot->clean = !file_exists(AT_FDCWD, mark);
    return 0;
}

int node_remove_snapshot(struct node *node, const struct snapshot_id *id, struct error *error) {
    AUTO(home_clear) struct home draft = home_at(node, DRAFTS_FOLDER, id->text);
    AUTO(home_clear) struct home whole = home_at(node, SNAPSHOTS_FOLDER, id->text);
    TRY(file_remove_tree(AT_FDCWD, draft.path, error));
    if (!file_exists(AT_FDCWD, whole.path))
        return 0;

    /* Its name goes first, so that no half of it is ever taken for a damaged snapshot. */
    TRY(home_publish(node, &whole, &draft, error));
    TRY(file_sync(node->folder, SNAPSHOTS_FOLDER, error));
    return file_remove_tree(AT_FDCWD, draft.path, error);
}
