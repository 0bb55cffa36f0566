/* What a machine pins, as items of the archive. Each is named for what it is and for its digest or
 * id, so it is stored once for all who need it. */
#include "base/log.h"
#include "base/text.h"
#include "node/archive/transfer.h"

#define BLOB_PREFIX "blob-"
#define MANIFEST_PREFIX "manifest-"
#define BASE_PREFIX "saved-"

#define ATTEMPTS_MAX 3

static bool is_managing(const struct organisation_id *organisation) {
    return text_equal(organisation->text, MANAGING_ORGANISATION_TEXT);
}

/* Returns whether the archive has it where the upload's organisation may need it. */
static int find(struct node *node, const struct archive_upload *upload,
                struct archive_item *ret_item, struct error *error) {
    return TRY(archive_find(node->archive, &MANAGING_ORGANISATION, upload->name, ret_item,
                            error)) ||
           (!is_managing(&upload->organisation) &&
            TRY(archive_find(node->archive, &upload->organisation, upload->name, ret_item, error)));
}

static int store_dependency(struct transfer *transfer, struct archive_upload upload,
                            const struct base_id *base, struct error *error) {
    struct node *node = transfer->node;
    struct archive_item *item = &transfer->needs.items[transfer->needs.count++];
    if (TRY(find(node, &upload, item, error)) && !item->is_doubted)
        return 0;

    AUTO(name_lock_release) struct name_lock *turn = NULL;
    TRY(take_turn(node, upload.name, &turn, error));
    if (TRY(find(node, &upload, item, error))) {
        if (!item->is_doubted)
            return 0;
        upload.organisation = item->organisation;
    }

    /* Every other host would be given the damage. */
    if (base)
        TRY(base_check(node->bases, base, error));
    upload.is_dependency = true;
    return archive_put(node->archive, &upload, item, error);
}

static int store_blob(struct transfer *transfer, const struct organisation_id *holder,
                      const struct blobs *blobs, const struct digest *digest, struct error *error) {
    const char *prefix = blobs == &transfer->node->manifests ? MANIFEST_PREFIX : BLOB_PREFIX;
    AUTO_FREE char *name = text_format("%s%s", prefix, digest->text);
    AUTO(text_list_clear) struct text_list files = {0};
    text_list_add(&files, digest->text);

    transfer_pin(transfer, digest);
    struct archive_upload upload = {*holder, name, .folder = blobs->folder, .files = &files};
    return store_dependency(transfer, upload, NULL, error);
}

int store_kernel(struct transfer *transfer, const struct guest_kernel *kernel,
                 struct error *error) {
    const struct digest *parts[] = {&kernel->image, &kernel->initramfs, &kernel->modules};
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        TRY(store_blob(transfer, &MANAGING_ORGANISATION, &transfer->node->blobs, parts[i], error));
    return 0;
}

int store_template_of(struct transfer *transfer, const struct machine *machine,
                      struct organisation_id *ret_holder, struct error *error) {
    const struct node *node = transfer->node;

    /* Only a seed has no manifest, whichever host built it. */
    bool is_seed = !*machine->manifest.text;
    bool has_seeds_disk = is_seed || text_equal(machine->root.text, node->images.seed.digest.text);
    TRY(store_blob(transfer, has_seeds_disk ? &MANAGING_ORGANISATION : &transfer->organisation,
                   &node->blobs, &machine->root, error));
    if (!is_seed)
        TRY(store_blob(transfer, &transfer->organisation, &node->manifests, &machine->manifest,
                       error));

    /* A base has nothing in it but what its manifest, or else its seed, leads to. */
    *ret_holder = transfer->needs.items[transfer->needs.count - 1].organisation;
    return 0;
}

int store_base(struct transfer *transfer, const struct organisation_id *holder,
               const struct base_id *id, struct error *error) {
    struct node *node = transfer->node;
    AUTO(base_release) struct base *base = base_hold(node->bases, id);
    if (!base)
        return error_set_detail(error, ERROR_PRECONDITION, "reason", "snapshot_damaged",
                                "the template's snapshot %s is gone", id->text);

    AUTO(home_clear) struct home home = home_at(node, BASES_FOLDER, id->text);
    AUTO_CLOSE int folder = TRY(directory_open(AT_FDCWD, home.path, error));
    AUTO(text_list_clear) struct text_list files = {0};
    struct machine machine;
    TRY(list_home_files(folder, &files, error));
    TRY(machine_read(folder, ".", &machine, error));

    AUTO_FREE char *name = text_format(BASE_PREFIX "%s", id->text);
    struct digest generation = machine_generation(&machine);
    struct archive_upload upload = {*holder, name, .note = generation.text, .folder = folder,
                                    .files = &files};
    return store_dependency(transfer, upload, id, error);
}

int store_item(struct transfer *transfer, struct archive_upload upload,
               int (*store_needs)(struct transfer *, const void *context, struct error *),
               const void *context, struct archive_item *ret_item, struct error *error) {
    for (unsigned attempts = 1;; attempts++) {
        transfer->needs.count = 0;
        TRY(store_needs(transfer, context, error));
        upload.needs = transfer->needs.items;
        upload.need_count = transfer->needs.count;

        struct error cause;
        if (archive_put(transfer->node->archive, &upload, ret_item, &cause) >= 0)
            return 0;
        if (attempts == ATTEMPTS_MAX || !error_find_detail(&cause, "needed"))
            return error_copy(error, &cause);
    }
}

static int fetch_blob(struct transfer *transfer, const struct archive_item *item,
                      const struct blobs *blobs, const char *name, struct error *error) {
    struct digest digest = {{0}};
    text_copy(digest.text, sizeof digest.text, name);
    transfer_pin(transfer, &digest);
    if (blob_exists(blobs, &digest))
        return 0;

    AUTO(name_lock_release) struct name_lock *turn = NULL;
    TRY(take_turn(transfer->node, item->name, &turn, error));
    if (blob_exists(blobs, &digest))
        return 0;

    AUTO(download_discard) struct download download = {0};
    TRY(download_item(transfer->node, item, &download, error));
    AUTO_FREE char *path = text_format("%s/%s", download.home.path, digest.text);
    if (linkat(AT_FDCWD, path, blobs->folder, digest.text, 0) < 0 && errno != EEXIST)
        return error_system(error, "cannot put %s in place", item->name);
    return file_sync(blobs->folder, ".", error);
}

static int provide_base(struct node *node, const struct archive_item *item, struct base **ret_base,
                        struct error *error) {
    struct base_id id;
    TRY(base_id_parse(item->name + strlen(BASE_PREFIX), &id, error));
    *ret_base = base_hold(node->bases, &id);
    if (*ret_base)
        return 0;

    AUTO(name_lock_release) struct name_lock *turn = NULL;
    TRY(take_turn(node, item->name, &turn, error));
    *ret_base = base_hold(node->bases, &id);
    if (*ret_base)
        return 0;

    AUTO(download_discard) struct download download = {0};
    TRY(download_item(node, item, &download, error));
    return base_adopt(node->bases, &id, &download.home, ret_base, error);
}

static int fetch_base(struct transfer *transfer, const struct archive_item *item, bool only_usable,
                      struct error *error) {
    struct node *node = transfer->node;
    struct machine current = machine_for(node, &node->images.seed.digest, (struct resources){0});
    if (only_usable && !text_equal(item->note, machine_generation(&current).text))
        return 0;

    struct error cause;
    int result = provide_base(node, item, &transfer->bases[transfer->base_count], &cause);
    if (result >= 0)
        transfer->base_count++;
    else if (only_usable && result == -ERROR_PRECONDITION)
        log_warning("the template will be booted here instead: %s", cause.message);
    else
        return error_copy(error, &cause);
    return 0;
}

/* In the order of their names, so a manifest never comes before its disk, nor a base before
 * either. */
int fetch_needs(struct transfer *transfer, const struct archive_item *item, bool only_usable_bases,
                struct error *error) {
    struct node *node = transfer->node;
    TRY(archive_list_needs(node->archive, item, &transfer->needs, error));

    /* If it was removed meanwhile, so was the list of its needs. */
    struct archive_item now;
    TRY(require_item(node, &item->organisation, item->name, &now, error));
    if (!text_equal(now.id.text, item->id.text))
        return error_set(error, ERROR_CONFLICT, "%s was replaced just now", item->name);

    for (size_t i = 0; i < transfer->needs.count; i++) {
        const struct archive_item *need = &transfer->needs.items[i];
        const char *blob = text_after(need->name, BLOB_PREFIX);
        const char *manifest = text_after(need->name, MANIFEST_PREFIX);
        if (blob)
            TRY(fetch_blob(transfer, need, &node->blobs, blob, error));
        else if (manifest)
            TRY(fetch_blob(transfer, need, &node->manifests, manifest, error));
        else if (text_after(need->name, BASE_PREFIX))
            TRY(fetch_base(transfer, need, only_usable_bases, error));
    }
    return 0;
}
