#include "cli/template/pack.h"

#include "cli/template/archives.h"

/* The start of 2000. That of 1970 would be refused by whatever makes a zip file or a wheel. */
#define FIXED_TIME 946684800

struct packing {
    struct archive *archive;
    struct uploads *uploads;
    struct error failure; /* of spool(), since libarchive is only told that there was one */
};

static la_ssize_t spool(struct archive *archive, void *context, const void *bytes, size_t length) {
    (void)archive;
    struct packing *packing = context;
    if (uploads_write(packing->uploads, bytes, length, &packing->failure) < 0)
        return -1;
    return (la_ssize_t)length;
}

static int explain(struct packing *packing, struct error *error) {
    if (packing->failure.code != ERROR_NONE)
        return error_copy(error, &packing->failure);
    return error_set(error, ERROR_INTERNAL, "cannot make an archive: %s",
                     archive_problem(packing->archive));
}

static int add_content(struct packing *packing, int fd, const char *path, off_t size,
                       struct error *error) {
    uint8_t block[64 * KIB];
    for (ssize_t length; (length = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) != 0;) {
        if (length < 0)
            return error_system(error, "cannot read %s", path);
        if ((size -= length) < 0)
            break;
        if (archive_write_data(packing->archive, block, (size_t)length) != length)
            return explain(packing, error);
    }
    return size == 0 ? 0 : error_set(error, ERROR_CONFLICT, "%s changed while it was read", path);
}

static int add_file(struct packing *packing, const struct context *context, const char *path,
                    const char *name, struct error *error) {
    struct stat status;
    AUTO_FREE char *target = NULL;
    AUTO_CLOSE int fd = -1;
    TRY(context_examine(context, path, &status, error));
    if (S_ISREG(status.st_mode))
        fd = TRY(context_open(context, path, O_RDONLY | O_NONBLOCK, error));
    else if (S_ISLNK(status.st_mode))
        TRY(context_read_link(context, path, &target, error));
    else if (!S_ISDIR(status.st_mode))
        return error_set(error, ERROR_INVALID,
                         "%s is a pipe or a device; leave it out with .dockerignore", path);

    AUTO(archive_entry_free) struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_pathname(entry, name);
    archive_entry_set_mode(entry, status.st_mode);
    archive_entry_set_mtime(entry, FIXED_TIME, 0);
    archive_entry_set_size(entry, fd >= 0 ? status.st_size : 0);
    if (target)
        archive_entry_copy_symlink(entry, target);
    if (archive_write_header(packing->archive, entry) != ARCHIVE_OK)
        return explain(packing, error);
    return fd >= 0 ? add_content(packing, fd, path, status.st_size, error) : 0;
}

int pack_selection(const struct context *context, const struct selection *selection,
                   struct uploads *uploads, struct piece *ret_piece, struct error *error) {
    struct packing packing = {.uploads = uploads};
    AUTO(archive_free) struct archive *archive = packing.archive = archive_write_new();

    /* GNU's format takes a name of any length as the bytes that it is, in any locale. */
    if (archive_write_set_format_gnutar(archive) != ARCHIVE_OK ||
        archive_write_set_bytes_per_block(archive, 64 * KIB) != ARCHIVE_OK ||
        archive_write_set_bytes_in_last_block(archive, 1) != ARCHIVE_OK ||
        archive_write_open(archive, &packing, NULL, spool, NULL) != ARCHIVE_OK)
        return explain(&packing, error);

    for (size_t i = 0; i < selection->paths.count; i++)
        TRY(add_file(&packing, context, selection->paths.items[i], selection->names.items[i],
                     error));
    if (archive_write_close(archive) != ARCHIVE_OK || packing.failure.code != ERROR_NONE)
        return explain(&packing, error);

    *ret_piece = uploads_finish_piece(uploads);
    return 0;
}
