#include "blob/blob_writer.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

int blob_writer_begin(const struct blobs *blobs, struct blob_writer *ret_writer,
                      struct error *error) {
    int file = openat(blobs->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (file < 0)
        return error_system(error, "cannot make a file in %s", blobs->path);
    *ret_writer = (struct blob_writer){.blobs = blobs, .file = file};
    return 0;
}

int blob_writer_append(struct blob_writer *writer, const void *bytes, size_t length,
                       struct error *error) {
    TRY(file_write_at(writer->file, bytes, length, (off_t)writer->size, error));
    digest_stream_add(&writer->digest, bytes, length);
    writer->size += length;
    return 0;
}

struct digest blob_writer_digest(struct blob_writer *writer) {
    if (!*writer->found.text)
        writer->found = digest_stream_finish(&writer->digest);
    return writer->found;
}

int blob_writer_finish(struct blob_writer *writer, const struct digest *expected,
                       struct error *error) {
    struct digest found = blob_writer_digest(writer);
    if (!digest_equal(&found, expected))
        return error_set(error, ERROR_INVALID, "the bytes have the digest sha256:%s, not sha256:%s",
                         found.text, expected->text);

    int folder = writer->blobs->folder;
    AUTO_FREE char *unnamed = text_format("/proc/self/fd/%d", writer->file);
    if (fchmod(writer->file, BLOB_MODE) < 0 || fsync(writer->file) < 0 ||
        (linkat(AT_FDCWD, unnamed, folder, found.text, AT_SYMLINK_FOLLOW) < 0 && errno != EEXIST))
        return error_system(error, "cannot store the blob %s", found.text);
    return file_sync(folder, ".", error);
}

void blob_writer_clear(struct blob_writer *writer) {
    if (writer->blobs)
        close(writer->file);
    digest_stream_clear(&writer->digest);
    *writer = (struct blob_writer){0};
}
