/* Fetching an item. Its layout names every object, so the index is asked only when one is amiss. */
#include "base/text.h"
#include "base/thread.h"
#include "blob/archive/internal.h"

#define damaged(error, ...) \
    error_set_detail(error, ERROR_PRECONDITION, "reason", "snapshot_damaged", __VA_ARGS__)

struct get {
    struct archive *archive;
    const struct archive_item *item;
    int folder;
    struct seal_keys keys;
    struct layout layout;
};

static void get_clear(struct get *get) {
    layout_clear(&get->layout);
    explicit_bzero(&get->keys, sizeof get->keys);
}
DEFINE_AUTO_VALUE(struct get, get_clear)

static int blame(const struct get *get, const struct archive_chunk *chunk, const char *key,
                 const char *fault, struct error *error) {
    const struct archive_item *item = get->item;
    struct archive_item now;
    if (!TRY(archive_find(get->archive, &item->organisation, item->name, &now, error)) ||
        !text_equal(now.id.text, item->id.text))
        return error_set(error, ERROR_NOT_FOUND, "it has been removed from the archive");

    store_doubt_archive_chunk(get->archive->store, item, &chunk->name, NULL);
    return damaged(error, "its object %s %s", key, fault);
}

static int fetch_chunk(const struct get *get, const struct archive_chunk *chunk,
                       struct buffer *content, struct error *error) {
    AUTO_FREE char *key = chunk_key(&get->item->organisation, chunk);
    AUTO(buffer_clear) struct buffer object = BUFFER_WITH_LIMIT(seal_bound(content->limit));
    int result = bucket_get(get->archive->bucket, key, &object, error);
    if (result == -ERROR_NOT_FOUND)
        return blame(get, chunk, key, "is missing from the bucket", error);
    if (result == -ERROR_TOO_LARGE ||
        (result >= 0 && !unseal(&get->keys, &chunk->name, &object, content)))
        return blame(get, chunk, key, "is damaged, or was stored under another installation key",
                     error);
    return result;
}

static int fetch_piece(void *context, size_t index, struct error *error) {
    const struct get *get = context;
    const struct layout_piece *piece = &get->layout.pieces[index];
    AUTO(buffer_clear) struct buffer content = BUFFER_WITH_LIMIT(LAYOUT_CHUNK_MAX);
    TRY(fetch_chunk(get, &piece->chunk, &content, error));
    return layout_write_piece(&get->layout, piece, get->folder, &content, error);
}

static int fetch_layout(struct get *get, struct error *error) {
    struct archive_chunk chunk = layout_chunk_of(get->item);
    AUTO(buffer_clear) struct buffer content = BUFFER_WITH_LIMIT(LAYOUT_SIZE_MAX);
    TRY(fetch_chunk(get, &chunk, &content, error));

    /* It is as it was written, so it is not damaged. */
    if (!layout_decode(&content, &get->layout))
        return error_set_detail(error, ERROR_PRECONDITION, "reason", "snapshot_incompatible",
                                "it is in the format of a newer Berth");
    return 0;
}

static int run(struct get *get, struct error *error) {
    TRY(fetch_layout(get, error));
    TRY(layout_make_files(&get->layout, get->folder, error));
    TRY(thread_for_each(get->layout.piece_count, fetch_piece, get, error));
    return layout_finish_files(&get->layout, get->folder, error);
}

int archive_get(struct archive *archive, const struct archive_item *item, int folder,
                struct error *error) {
    AUTO(get_clear) struct get get = {archive, item, folder,
                                      .keys = seal_keys_derive(archive->key, &item->organisation)};
    return error_wrap(run(&get, error), error, "fetching %s", item->name);
}
