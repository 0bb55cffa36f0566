/* Storing and fetching sandboxes, snapshots and volumes: each is one folder. */
#include "base/text.h"
#include "node/archive/transfer.h"
#include "node/manifest.h"
#include "node/porters.h"
#include "node/volume_drives.h"

/* Without saved memory the guest is booted anew, on whatever kernel that host has. */
static int store_machine(struct transfer *transfer, const void *context, struct error *error) {
    const struct home *home = context;
    struct machine machine;
    struct organisation_id holder;
    bool has_memory = file_exists(AT_FDCWD, home->saved);

    /* One that failed may have no sound machine.json, and its disk is still worth keeping. */
    int result = manifest_read_machine(home->path, &machine, error);
    if (result < 0)
        return result == -ERROR_PRECONDITION ? 0 : result;
    TRY(store_template_of(transfer, &machine, &holder, error));
    if (!has_memory)
        return 0;

    TRY(store_kernel(transfer, &machine.kernel, error));
    return *machine.base.text ? store_base(transfer, &holder, &machine.base, error) : 0;
}

/* Returns whether the archive has just this folder under that name. */
static int is_stored(const struct transfer *transfer, const struct home *home, const char *name,
                     struct error *error) {
    struct archive_item item;
    return TRY(archive_find(transfer->node->archive, &transfer->organisation, name, &item,
                            error)) &&
           !item.is_doubted && mark_confirm(home->path, &item);
}

static int store_home(struct node *node, const struct organisation_id *organisation,
                      const struct home *home, const char *name, struct error *error) {
    AUTO(transfer_end) struct transfer transfer = {0};
    TRY(transfer_begin(node, organisation, home->name, &transfer, error));
    if (!file_exists(AT_FDCWD, home->path))
        return error_set(error, ERROR_NOT_FOUND, "%s is not on this host", home->name);
    if (file_exists(AT_FDCWD, home->vm) && !file_exists(AT_FDCWD, home->saved))
        return error_set(error, ERROR_CONFLICT, "%s cannot be stored while it has a VM",
                         home->name);
    if (TRY(is_stored(&transfer, home, name, error)))
        return 0;

    AUTO_CLOSE int folder = TRY(directory_open(AT_FDCWD, home->path, error));
    AUTO(text_list_clear) struct text_list files = {0};
    TRY(list_home_files(folder, &files, error));

    struct archive_item item;
    struct archive_upload upload = {*organisation, name, .folder = folder, .files = &files};
    TRY(store_item(&transfer, upload, store_machine, home, &item, error));
    TRY(home_flush(home, error));
    return mark_write(home->path, &item, error);
}

int node_store_sandbox(struct node *node, const struct organisation_id *organisation,
                       const struct sandbox_id *id, const char *item, struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, SANDBOXES_FOLDER, id->text);
    return store_home(node, organisation, &home, item, error);
}

int node_store_snapshot(struct node *node, const struct organisation_id *organisation,
                        const struct snapshot_id *id, struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, SNAPSHOTS_FOLDER, id->text);
    return store_home(node, organisation, &home, id->text, error);
}

/* Returns whether the folder is missing, or holds anything but that item. */
static int is_outdated(const struct transfer *transfer, const struct home *home, const char *name,
                       struct archive_item *ret_item, struct error *error) {
    TRY(require_item(transfer->node, &transfer->organisation, name, ret_item, error));
    return !mark_confirm(home->path, ret_item);
}

static int fetch_home(struct transfer *transfer, const struct archive_item *item,
                      const struct home *home, struct error *error) {
    AUTO(download_discard) struct download download = {0};
    TRY(fetch_needs(transfer, item, false, error));
    TRY(download_item(transfer->node, item, &download, error));
    return download_publish(transfer->node, &download, item, home, error);
}

int node_fetch_sandbox(struct node *node, const struct organisation_id *organisation,
                       const struct sandbox_id *id, const char *item, struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, SANDBOXES_FOLDER, id->text);
    AUTO(transfer_end) struct transfer transfer = {0};
    struct archive_item found;
    TRY(transfer_begin(node, organisation, home.name, &transfer, error));
    if (!TRY(is_outdated(&transfer, &home, item, &found, error)))
        return 0;

    TRY(node_end_vm(node, id, error));
    return fetch_home(&transfer, &found, &home, error);
}

int node_fetch_snapshot(struct node *node, const struct organisation_id *organisation,
                        const struct snapshot_id *id, struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, SNAPSHOTS_FOLDER, id->text);
    note_use(node, home.path);
    if (file_exists(AT_FDCWD, home.path))
        return 0;

    AUTO(transfer_end) struct transfer transfer = {0};
    TRY(transfer_begin(node, organisation, home.name, &transfer, error));
    if (file_exists(AT_FDCWD, home.path))
        return 0;

    struct archive_item found;
    TRY(require_item(node, organisation, id->text, &found, error));
    return fetch_home(&transfer, &found, &home, error);
}

int node_store_volume(struct node *node, const struct organisation_id *organisation,
                      const struct volume_id *id, const char *item, struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, VOLUMES_FOLDER, id->text);
    AUTO(transfer_end) struct transfer transfer = {0};
    TRY(transfer_begin(node, organisation, home.name, &transfer, error));
    if (TRY(is_stored(&transfer, &home, item, error)))
        return 0;
    TRY(porter_end(node->porters, id, error));

    static const char *const kept[] = {VOLUME_DISK, VOLUME_CLEAN_MARK};
    AUTO_CLOSE int folder = TRY(directory_make(AT_FDCWD, home.path, 0700, error));
    AUTO(text_list_clear) struct text_list files = {0};
    for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
        if (file_exists(folder, kept[i]))
            text_list_add(&files, kept[i]);

    struct archive_item stored;
    struct archive_upload upload = {*organisation, item, .folder = folder, .files = &files};
    TRY(archive_put(node->archive, &upload, &stored, error));
    TRY(home_flush(&home, error));
    return mark_write(home.path, &stored, error);
}

int node_fetch_volume(struct node *node, const struct organisation_id *organisation,
                      const struct volume_id *id, const char *item, struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, VOLUMES_FOLDER, id->text);
    AUTO(transfer_end) struct transfer transfer = {0};
    struct archive_item found;
    TRY(transfer_begin(node, organisation, home.name, &transfer, error));
    if (!TRY(is_outdated(&transfer, &home, item, &found, error)))
        return 0;

    TRY(porter_end(node->porters, id, error));
    return fetch_home(&transfer, &found, &home, error);
}
