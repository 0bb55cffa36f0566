#include "node/uploads.h"

#include <inttypes.h>
#include <sys/queue.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "blob/blob_writer.h"
#include "node/internal.h"
#include "node/owned_files.h"

/* How much is written between two looks at the disk's free space. */
#define ROOM_STEP (8 * MIB)

struct upload {
    struct node *node;
    struct organisation_id owner;
    struct blob_writer writer;
    uint64_t admitted; /* the size up to which there was room */

    uint64_t allowance;
    uint64_t claimed; /* of that; while it is not 0, the upload is among the `claims` */
    LIST_ENTRY(upload) links;
};

static pthread_mutex_t claims_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, upload) claims;

int node_grant_upload(struct node *node, const struct organisation_id *owner,
                      const struct digest *digest, struct error *error) {
    LOCK_SCOPE(&node->collecting);
    struct owned_name mark = owned_name_of(digest, owner);
    AUTO_CLOSE int folder = TRY(directory_open(node->folder, UPLOADS_FOLDER, error));
    if (utimensat(folder, mark.text, NULL, 0) == 0)
        return 0;
    TRY(file_touch(folder, mark.text, error));
    return file_sync(folder, ".", error);
}

int node_keep_upload(struct node *node, const struct organisation_id *owner,
                     const struct digest *digest, uint64_t *ret_size, struct error *error) {
    LOCK_SCOPE(&node->collecting);
    struct stat status;
    AUTO_FREE char *mark = text_format(UPLOADS_FOLDER "/%s", owned_name_of(digest, owner).text);
    if (utimensat(node->folder, mark, NULL, 0) < 0 ||
        fstatat(node->blobs.folder, digest->text, &status, 0) < 0)
        return errno == ENOENT ? 0 : error_system(error, "cannot examine blob %s", digest->text);

    if (ret_size)
        *ret_size = (uint64_t)status.st_size;
    return 1;
}

int node_read_upload(struct node *node, const struct digest *digest, struct buffer *content,
                     struct error *error) {
    return file_read(node->blobs.folder, digest->text, content, error);
}

const struct blobs *node_blobs(const struct node *node) {
    return &node->blobs;
}

static int check_size(uint64_t size, struct error *error) {
    if (size > UPLOAD_SIZE_MAX)
        return error_set(error, ERROR_TOO_LARGE, "a blob may have up to %" PRIu64 " GiB",
                         UPLOAD_SIZE_MAX >> 30);
    return 0;
}

static int measure_kept(const struct upload *upload, uint64_t *ret_bytes, struct error *error) {
    AUTO(text_list_clear) struct text_list marks = {0};
    TRY(directory_list(upload->node->folder, UPLOADS_FOLDER, &marks, error));

    *ret_bytes = 0;
    for (size_t i = 0; i < marks.count; i++) {
        struct stat status;
        struct digest digest = owned_name_digest(marks.items[i]);
        if (text_equal(marks.items[i], owned_name_of(&digest, &upload->owner).text) &&
            fstatat(upload->node->blobs.folder, digest.text, &status, 0) == 0)
            *ret_bytes += (uint64_t)status.st_size;
    }
    return 0;
}

/* Sets at least `size` of the allowance aside, and up to `spare` more. */
static int claim(struct upload *upload, uint64_t size, uint64_t spare, struct error *error) {
    if (upload->allowance == UPLOADS_UNLIMITED || size <= upload->claimed)
        return 0;

    LOCK_SCOPE(&claims_lock);
    uint64_t used = 0;
    TRY(measure_kept(upload, &used, error));
    const struct upload *other = NULL;
    LIST_FOREACH(other, &claims, links) {
        if (other != upload && text_equal(other->owner.text, upload->owner.text))
            used += other->claimed;
    }
    if (used + size > upload->allowance)
        return error_set_detail(error, ERROR_QUOTA, "quota", "stored_bytes",
                                "the organisation's uploads would pass its stored_bytes quota of "
                                "%" PRIu64 "; let the %" PRIu64 " bytes that it has expire, or ask "
                                "an operator to raise it",
                                upload->allowance, used);

    if (upload->claimed == 0)
        LIST_INSERT_HEAD(&claims, upload, links);
    upload->claimed = MIN(size + spare, upload->allowance - used);
    return 0;
}

int node_begin_upload(struct node *node, const struct organisation_id *owner, uint64_t size,
                      uint64_t allowance, struct upload **ret_upload, struct error *error) {
    TRY(check_size(size, error));
    TRY(node_require_disk(node, size, error));

    AUTO(upload_free) struct upload *upload = NEW(struct upload);
    upload->node = node;
    upload->owner = *owner;
    upload->allowance = allowance;
    TRY(claim(upload, size, 0, error));
    TRY(blob_writer_begin(&node->blobs, &upload->writer, error));
    *ret_upload = TAKE_POINTER(upload);
    return 0;
}

int upload_append(struct upload *upload, const void *bytes, size_t length, struct error *error) {
    uint64_t size = upload->writer.size + length;
    TRY(check_size(size, error));
    TRY(claim(upload, size, size + ROOM_STEP, error));
    if (size > upload->admitted) {
        TRY(node_require_disk(upload->node, length, error));
        upload->admitted = size + ROOM_STEP;
    }
    return blob_writer_append(&upload->writer, bytes, length, error);
}

struct digest upload_digest(struct upload *upload) {
    return blob_writer_digest(&upload->writer);
}

/* The mark comes first, so that no collection finds the blob without it. But it is the right to
 * use the blob, so only the right bytes earn it. */
int upload_finish(struct upload *upload, const struct digest *digest, struct error *error) {
    struct digest found = upload_digest(upload);
    if (digest_equal(&found, digest))
        TRY(node_grant_upload(upload->node, &upload->owner, digest, error));
    return blob_writer_finish(&upload->writer, digest, error);
}

void upload_free(struct upload *upload) {
    if (!upload)
        return;

    blob_writer_clear(&upload->writer);
    if (upload->claimed > 0) {
        LOCK_SCOPE(&claims_lock);
        LIST_REMOVE(upload, links);
    }
    free(upload);
}
