#include "tool/build/entries.h"

int tar_failure(struct archive *archive, struct error *error) {
    return error_set(error, ERROR_INVALID, "the archive cannot be read: %s",
                     archive_error_string(archive) ?: "it is damaged");
}

int tar_open(int fd, struct archive **ret_archive, struct error *error) {
    AUTO(archive_read_free) struct archive *archive = archive_read_new();
    archive_read_support_format_tar(archive);
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    if (archive_read_open_fd(archive, fd, ENTRY_BLOCK_SIZE) != ARCHIVE_OK)
        return tar_failure(archive, error);

    *ret_archive = TAKE_POINTER(archive);
    return 0;
}

int tar_next(struct archive *archive, struct archive_entry **ret_entry, struct error *error) {
    int result = archive_read_next_header(archive, ret_entry);
    if (result == ARCHIVE_EOF)
        return 0;

    /* The warning is that a name is not ASCII. It is then kept byte for byte, as is wanted. */
    if ((result != ARCHIVE_OK && result != ARCHIVE_WARN) || !archive_entry_pathname(*ret_entry))
        return tar_failure(archive, error);
    return 1;
}
