/* All the parsing of an archive, which is libarchive's. */
#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "base/bulk.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/tar.h"

#define BLOCK_SIZE (128 * KIB)

struct tar_reader {
    struct tar_reading how;
    struct archive *archive;
    struct archive_entry *entry;
    uint8_t block[BLOCK_SIZE];
};

static int bad_archive(const struct tar_reader *reader, struct error *error) {
    return error_set(error, ERROR_INVALID, "this is not a whole tar archive: %s",
                     archive_error_string(reader->archive) ?: "it is damaged");
}

static la_ssize_t read_block(struct archive *archive, void *context, const void **ret_bytes) {
    struct tar_reader *reader = context;
    ssize_t length = TEMP_FAILURE_RETRY(read(reader->how.input, reader->block, BLOCK_SIZE));
    if (length < 0)
        archive_set_error(archive, errno, "%s", strerrordesc_np(errno));
    *ret_bytes = reader->block;
    return length;
}

int tar_reader_new(const struct tar_reading *reading, struct tar_reader **ret_reader,
                   struct error *error) {
    AUTO(tar_reader_free) struct tar_reader *reader = NEW(struct tar_reader);
    reader->how = *reading;
    reader->archive = archive_read_new();
    archive_read_support_format_tar(reader->archive);
    if (reading->decompresses) {
        archive_read_support_filter_gzip(reader->archive);
        archive_read_support_filter_zstd(reader->archive);
    }

    if (archive_read_open(reader->archive, reader, NULL, read_block, NULL) != ARCHIVE_OK)
        return bad_archive(reader, error);
    *ret_reader = TAKE_POINTER(reader);
    return 0;
}

void tar_reader_free(struct tar_reader *reader) {
    if (reader)
        archive_read_free(reader->archive);
    free(reader);
}

static enum tar_kind kind_of(struct archive_entry *entry) {
    if (archive_entry_hardlink(entry))
        return TAR_HARD_LINK;

    switch (archive_entry_filetype(entry)) {
    case AE_IFREG:
        return TAR_FILE;
    case AE_IFDIR:
        return TAR_FOLDER;
    case AE_IFLNK:
        return TAR_SYMBOLIC_LINK;
    default:
        return TAR_SPECIAL;
    }
}

/* A warning is most often of a name that the locale cannot show, which is then given as bytes. */
int tar_reader_next(struct tar_reader *reader, struct tar_entry *ret_entry, struct error *error) {
    int status = archive_read_next_header(reader->archive, &reader->entry);
    if (status == ARCHIVE_EOF)
        return 0;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
        return bad_archive(reader, error);

    struct archive_entry *entry = reader->entry;
    *ret_entry = (struct tar_entry){
        .kind = kind_of(entry),
        .path = archive_entry_pathname(entry) ?: "",
        .link = archive_entry_hardlink(entry) ?: archive_entry_symlink(entry) ?: "",
        .mode = archive_entry_perm(entry),
        .modified = {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)},
        .size = archive_entry_size(entry),
    };
    return 1;
}

int tar_reader_read(struct tar_reader *reader, void *ret_bytes, size_t size, struct error *error) {
    la_ssize_t length = archive_read_data(reader->archive, ret_bytes, size);
    return length < 0 ? bad_archive(reader, error) : (int)length;
}

static int pour_with_holes(struct tar_reader *reader, int fd, struct error *error) {
    const void *bytes = NULL;
    size_t length = 0;
    la_int64_t offset = 0;
    int status = ARCHIVE_OK;
    while ((status = archive_read_data_block(reader->archive, &bytes, &length, &offset)) ==
           ARCHIVE_OK)
        TRY(file_write_at(fd, bytes, length, offset, error));
    if (status != ARCHIVE_EOF)
        return bad_archive(reader, error);

    /* It may end with one. */
    if (archive_entry_sparse_count(reader->entry) > 0 &&
        ftruncate(fd, archive_entry_size(reader->entry)) < 0)
        return error_system(error, "cannot set its size");
    return 0;
}

static int pour_in_bulk(struct tar_reader *reader, int fd, struct error *error) {
    AUTO(bulk_end) struct bulk bulk = {0};
    TRY(bulk_begin(fd, &bulk, error));

    uint8_t *block = bulk.blocks[0];
    for (int length; (length = TRY(tar_reader_read(reader, block, BULK_BLOCK_SIZE, error))) > 0;)
        TRY(bulk_write(&bulk, block, (size_t)length, error));
    return 0;
}

static int source_next(void *context, struct tar_entry *ret_entry, struct error *error) {
    return tar_reader_next(context, ret_entry, error);
}

static int source_pour(void *context, int fd, struct error *error) {
    struct tar_reader *reader = context;
    bool in_bulk = reader->how.spares_cache && archive_entry_sparse_count(reader->entry) == 0 &&
                   archive_entry_size(reader->entry) >= (off_t)BULK_FILE_SIZE_MIN;
    return (in_bulk ? pour_in_bulk : pour_with_holes)(reader, fd, error);
}

struct tar_source tar_reader_source(struct tar_reader *reader) {
    return (struct tar_source){source_next, source_pour, reader};
}
