/* Storing an item: its files are scanned, and then its chunks are claimed, sent and confirmed a
 * batch at a time. The layout is the last chunk, since it names the others' generations. */
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "blob/archive/internal.h"

struct put {
    struct archive *archive;
    const struct archive_upload *upload;
    struct archive_item item;
    struct seal_keys keys;
    struct layout layout;
    bool mends; /* it replaces one that is doubted, so it trusts no chunk to be there */

    /* Those of this batch that the bucket lacks, each with the index of its piece. */
    struct archive_chunk missing[ARCHIVE_BATCH_MAX];
    size_t pieces[ARCHIVE_BATCH_MAX];
    size_t missing_count;
};

static void put_free(struct put *put) {
    layout_clear(&put->layout);
    explicit_bzero(&put->keys, sizeof put->keys);
    free(put);
}
DEFINE_AUTO_POINTER(struct put, put_free)

static int read_content(const struct put *put, size_t piece, struct buffer *content,
                        struct error *error) {
    const struct layout *layout = &put->layout;
    if (piece < layout->piece_count)
        return layout_read_piece(layout, &layout->pieces[piece], put->upload->folder, content,
                                 error);

    layout_encode(layout, content);
    return content->failed ? error_set(error, ERROR_TOO_LARGE, "its files have too many parts") : 0;
}

static int send_chunk(void *context, size_t index, struct error *error) {
    struct put *put = context;
    struct archive_chunk *chunk = &put->missing[index];
    AUTO(buffer_clear) struct buffer content = BUFFER_WITH_LIMIT(LAYOUT_SIZE_MAX);
    AUTO(buffer_clear) struct buffer object = {0};
    TRY(read_content(put, put->pieces[index], &content, error));
    TRY(seal(&put->keys, &chunk->name, &content, &object, error));

    AUTO_FREE char *key = chunk_key(&put->item.organisation, chunk);
    TRY(bucket_put(put->archive->bucket, key, &object, error));
    chunk->bytes = (uint32_t)object.length;
    return 0;
}

static void add_missing(struct put *put, const struct archive_chunk *chunk, size_t piece) {
    for (size_t i = 0; i < put->missing_count; i++)
        if (text_equal(put->missing[i].name.text, chunk->name.text))
            return;
    put->missing[put->missing_count] = *chunk;
    put->pieces[put->missing_count++] = piece;
}

static int store_batch(struct put *put, size_t first, size_t count, struct error *error) {
    struct store *store = put->archive->store;
    struct layout *layout = &put->layout;
    AUTO_FREE struct archive_chunk *chunks = NEW_ARRAY(struct archive_chunk, count);
    for (size_t i = 0; i < count; i++)
        chunks[i] = first + i < layout->piece_count ? layout->pieces[first + i].chunk
                                                    : layout_chunk_of(&put->item);

    put->missing_count = 0;
    TRY(store_claim_archive_chunks(store, &put->item, chunks, count, error));
    for (size_t i = 0; i < count; i++) {
        if (first + i < layout->piece_count)
            layout->pieces[first + i].chunk = chunks[i];
        if (chunks[i].bytes == 0 || put->mends)
            add_missing(put, &chunks[i], first + i);
    }

    TRY(thread_for_each(put->missing_count, send_chunk, put, error));
    return store_confirm_archive_chunks(store, &put->item, put->missing, put->missing_count, error);
}

static int store_chunks(struct put *put, struct error *error) {
    size_t count = put->layout.piece_count + 1;
    for (size_t first = 0; first < count; first += ARCHIVE_BATCH_MAX)
        TRY(store_batch(put, first, MIN(count - first, ARCHIVE_BATCH_MAX), error));
    return store_finish_archive_upload(put->archive->store, &put->item, put->upload->is_dependency,
                                       error);
}

static bool is_valid_name(const char *name) {
    for (const char *at = name; *at; at++)
        if ((unsigned char)*at <= ' ' || (unsigned char)*at > '~')
            return false;
    return *name && strlen(name) <= ARCHIVE_NAME_MAX;
}

static int check(const struct archive_upload *upload, struct error *error) {
    if (!is_valid_name(upload->name))
        return error_set(error, ERROR_INVALID,
                         "an item's name is 1 to %d printable ASCII characters, with no space",
                         ARCHIVE_NAME_MAX);
    if (strlen(upload->note ?: "") > ARCHIVE_NOTE_MAX || upload->need_count > ARCHIVE_NEEDS_MAX)
        return error_set(error, ERROR_INVALID,
                         "an item may have a note of %d bytes, and need %d others",
                         ARCHIVE_NOTE_MAX, ARCHIVE_NEEDS_MAX);

    for (size_t i = 0; i < upload->need_count; i++) {
        const char *holder = upload->needs[i].organisation.text;
        if (!text_equal(holder, upload->organisation.text) &&
            !text_equal(holder, MANAGING_ORGANISATION_TEXT))
            return error_set(error, ERROR_INVALID, "%s is another organisation's",
                             upload->needs[i].name);
    }
    return 0;
}

static int run(struct put *put, struct error *error) {
    const struct archive_upload *upload = put->upload;
    struct store *store = put->archive->store;
    struct archive_item *item = &put->item;
    TRY(check(upload, error));
    for (size_t i = 0; i < upload->files->count; i++)
        TRY(layout_scan(&put->layout, &put->keys, upload->folder, upload->files->items[i],
                        &put->archive->canceled, error));

    put->mends =
        TRY(archive_find(put->archive, &upload->organisation, upload->name, item, error)) &&
        item->is_doubted;
    *item = (struct archive_item){archive_item_id_generate(), upload->organisation,
                                  .bytes = put->layout.bytes};
    text_copy(item->name, sizeof item->name, upload->name);
    text_copy(item->note, sizeof item->note, upload->note ?: "");
    TRY(store_begin_archive_upload(store, item, upload->is_dependency, upload->needs,
                                   upload->need_count, error));

    /* If this cannot be recorded either, collection finds the upload silent. */
    int result = store_chunks(put, error);
    if (result < 0)
        store_abandon_archive_upload(store, item, put->missing, put->missing_count, NULL);
    return result;
}

int archive_put(struct archive *archive, const struct archive_upload *upload,
                struct archive_item *ret_item, struct error *error) {
    AUTO(put_free) struct put *put = NEW(struct put);
    put->archive = archive;
    put->upload = upload;
    put->keys = seal_keys_derive(archive->key, &upload->organisation);
    TRY(error_wrap(run(put, error), error, "storing %.160s", upload->name));
    *ret_item = put->item;
    return 0;
}
