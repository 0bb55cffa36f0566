/* Storing and fetching templates' releases. The item has no files: it only needs others. */
#include "node/releases.h"

#include "base/text.h"
#include "node/archive/transfer.h"

/* Of the most recently used sizes. */
#define STORED_BASES_MAX 2

static int store_parts(struct transfer *transfer, const void *context, struct error *error) {
    const struct template_release *release = context;
    struct node *node = transfer->node;
    AUTO(release_contents_clear) struct release_contents contents = {0};
    TRY(node_read_release(node, release, &contents, error));
    struct machine machine =
        machine_for_release(node, release, &contents.root, (struct resources){0});
    struct organisation_id holder;
    TRY(store_template_of(transfer, &machine, &holder, error));

    struct base_id ids[STORED_BASES_MAX];
    size_t count = bases_list_like(node->bases, &machine, ids, ARRAY_SIZE(ids));
    for (size_t i = 0; i < count; i++) {
        AUTO(base_release) struct base *base = base_hold(node->bases, &ids[i]);
        if (base && base_check(node->bases, &ids[i], NULL) >= 0)
            TRY(store_base(transfer, &holder, &ids[i], error));
    }
    return 0;
}

static int mark_release(const struct home *home, const struct archive_item *item,
                        struct error *error) {
    close(TRY(directory_make(AT_FDCWD, home->path, 0700, error)));
    return mark_write(home->path, item, error);
}

int node_store_release(struct node *node, const struct organisation_id *organisation,
                       const struct template_release *release, struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, RELEASES_FOLDER, release->digest.text);
    AUTO_FREE char *name = text_format(RELEASE_ITEM_PREFIX "%s", home.name);
    AUTO(transfer_end) struct transfer transfer = {0};
    TRY(transfer_begin(node, organisation, name, &transfer, error));

    struct archive_item item;
    if (TRY(archive_find(node->archive, organisation, name, &item, error)))
        return node_has_release(node, release) ? mark_release(&home, &item, error) : 0;
    if (!node_has_release(node, release))
        return error_set(error, ERROR_NOT_FOUND, "release %.12s is not on this host", home.name);

    struct archive_upload upload = {*organisation, name, .folder = -1,
                                    .files = &(struct text_list){0}};
    TRY(store_item(&transfer, upload, store_parts, release, &item, error));
    return mark_release(&home, &item, error);
}

int node_fetch_release(struct node *node, const struct organisation_id *organisation,
                       const struct template_release *release, struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, RELEASES_FOLDER, release->digest.text);
    note_use(node, home.path);
    if (node_has_release(node, release)) {
        /* Its bases may still be on the way, and a create would boot the disk for want of them. */
        NAME_LOCK_SCOPE(&node->transfer_locks, home.name);
        return 0;
    }

    /* Not the item's lock: one who has the release should not wait while it is being stored. */
    AUTO(transfer_end) struct transfer transfer = {0};
    TRY(transfer_begin(node, organisation, home.name, &transfer, error));
    if (node_has_release(node, release))
        return 0;

    AUTO_FREE char *name = text_format(RELEASE_ITEM_PREFIX "%s", home.name);
    struct archive_item item;
    if (!TRY(archive_find(node->archive, organisation, name, &item, error)))
        TRY(require_item(node, NULL, name, &item, error));
    TRY(fetch_needs(&transfer, &item, true, error));
    return mark_release(&home, &item, error);
}
