#include "blob/blob.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

int blobs_open(const char *path, struct blobs *ret_blobs, struct error *error) {
    ret_blobs->folder = TRY(directory_make(AT_FDCWD, path, 0700, error));
    ret_blobs->path = text_duplicate(path);
    return 0;
}

void blobs_close(struct blobs *blobs) {
    if (blobs->path)
        close_fd(&blobs->folder);
    free(TAKE_POINTER(blobs->path));
}

bool blob_exists(const struct blobs *blobs, const struct digest *digest) {
    return file_exists(blobs->folder, digest->text);
}

char *blob_path(const struct blobs *blobs, const struct digest *digest) {
    return text_format("%s/%s", blobs->path, digest->text);
}

int blob_import(const struct blobs *blobs, int directory, const char *name,
                const struct digest *digest, struct error *error) {
    if (blob_exists(blobs, digest))
        return 0;

    AUTO_FREE char *draft = text_format("%s.new", digest->text);
    TRY(file_remove_tree(blobs->folder, draft, error));
    if (linkat(directory, name, blobs->folder, draft, 0) < 0)
        TRY(file_copy(directory, name, blobs->folder, draft, error));
    if (fchmodat(blobs->folder, draft, BLOB_MODE, 0) < 0)
        return error_system(error, "cannot make %s read-only", name);

    TRY(file_sync(blobs->folder, draft, error));
    return file_rename(blobs->folder, draft, digest->text, error);
}

int blob_add(const struct blobs *blobs, const void *bytes, size_t length, struct digest *ret_digest,
             struct error *error) {
    *ret_digest = digest_of(bytes, length);
    if (blob_exists(blobs, ret_digest))
        return 0;
    return file_replace(blobs->folder, ret_digest->text, bytes, length, BLOB_MODE, FILE_DURABLE,
                        error);
}
