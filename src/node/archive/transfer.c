#include "node/archive/transfer.h"

#include "base/text.h"
#include "node/pins.h"
#include "node/uploads.h"

void node_set_archive(struct node *node, struct archive *archive) {
    node->archive = archive;
}

int take_turn(struct node *node, const char *name, struct name_lock **ret_turn,
              struct error *error) {
    int64_t since = clock_monotonic();
    *ret_turn = name_lock_take(&node->transfer_locks, name, deadline_in(0));
    if (*ret_turn)
        return 0;

    /* Each step of the holder's has a deadline. */
    *ret_turn = name_lock_take(&node->transfer_locks, name, DEADLINE_NEVER);
    return archive_recall_outage(node->archive, since, error);
}

int transfer_begin(struct node *node, const struct organisation_id *organisation,
                   const char *subject, struct transfer *ret_transfer, struct error *error) {
    ret_transfer->node = node;
    ret_transfer->organisation = *organisation;
    if (!node->archive)
        return error_set(error, ERROR_UNSUPPORTED, "this server has no archive; see --s3-url");
    return take_turn(node, subject, &ret_transfer->turn, error);
}

void transfer_pin(struct transfer *transfer, const struct digest *digest) {
    pin_add(transfer->node, digest->text);
    text_list_add(&transfer->pinned, digest->text);
}

void transfer_end(struct transfer *transfer) {
    while (transfer->base_count > 0)
        base_release(transfer->bases[--transfer->base_count]);
    for (size_t i = 0; i < transfer->pinned.count; i++)
        pin_remove(transfer->node, transfer->pinned.items[i]);
    text_list_clear(&transfer->pinned);
    if (transfer->turn)
        name_lock_release(TAKE_POINTER(transfer->turn));
}

int require_item(struct node *node, const struct organisation_id *organisation, const char *name,
                 struct archive_item *ret_item, struct error *error) {
    if (TRY(archive_find(node->archive, organisation, name, ret_item, error)))
        return 0;
    return error_set(error, ERROR_NOT_FOUND, "%s is not in the archive", name);
}

int list_home_files(int folder, struct text_list *files, struct error *error) {
    static const char *const kept[] = {"machine.json", "disk"};
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(folder, ".", &names, error));
    for (size_t i = 0; i < names.count; i++)
        if (text_index(names.items[i], kept, ARRAY_SIZE(kept)) < ARRAY_SIZE(kept) ||
            text_after(names.items[i], "volume"))
            text_list_add(files, names.items[i]);

    AUTO(text_list_clear) struct text_list saved = {0};
    if (text_list_has(&names, "saved"))
        TRY(directory_list(folder, "saved", &saved, error));
    for (size_t i = 0; i < saved.count; i++)
        text_list_add_format(files, "saved/%s", saved.items[i]);
    return 0;
}

/* Not folder_flush(), which follows links: a volume's disk need not be here. */
static int flush(int folder, struct error *error) {
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(folder, ".", &names, error));
    for (size_t i = 0; i < names.count; i++) {
        char target = 0;
        if (readlinkat(folder, names.items[i], &target, sizeof target) < 0)
            TRY(file_sync(folder, names.items[i], error));
    }
    return file_sync(folder, ".", error);
}

int home_flush(const struct home *home, struct error *error) {
    AUTO_CLOSE int folder = TRY(directory_open(AT_FDCWD, home->path, error));
    if (file_exists(AT_FDCWD, home->saved))
        TRY(folder_flush(home->saved, error));
    return flush(folder, error);
}

int download_item(struct node *node, const struct archive_item *item, struct download *ret_download,
                  struct error *error) {
    TRY(node_require_disk(node, item->bytes, error));
    struct home *home = &ret_download->home;
    *home = home_at(node, DRAFTS_FOLDER, archive_item_id_generate().text);
    TRY(home_make(home, error));

    AUTO_CLOSE int folder = TRY(directory_open(AT_FDCWD, home->path, error));
    TRY(archive_get(node->archive, item, folder, error));
    return home_flush(home, error);
}

int download_publish(struct node *node, const struct download *download,
                     const struct archive_item *item, const struct home *home,
                     struct error *error) {
    TRY(mark_write(download->home.path, item, error));
    TRY(home_publish(node, &download->home, home, error));
    AUTO_FREE char *parent = text_format("%s/..", home->path);
    return file_sync(AT_FDCWD, parent, error);
}

void download_discard(struct download *download) {
    if (download->home.path)
        file_remove_tree(AT_FDCWD, download->home.path, NULL);
    home_clear(&download->home);
}
