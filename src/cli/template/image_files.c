#include "cli/template/image_files.h"

#include "base/memory.h"
#include "base/text.h"
#include "cli/template/archives.h"

#define LINKS_MAX 8

static int unreadable(struct archive *archive, struct error *error) {
    return error_set(error, ERROR_INVALID, "it is not a whole tar file: %s",
                     archive_problem(archive));
}

/* NULL if the entry is no link, or leads outside. */
static char *target_of(struct archive_entry *entry, const char *path) {
    if (archive_entry_hardlink(entry))
        return context_clean_path(archive_entry_hardlink(entry));
    if (!archive_entry_symlink(entry))
        return NULL;
    AUTO_FREE char *target = text_format("%s/../%s", path, archive_entry_symlink(entry));
    return context_clean_path(target);
}

static int add_member(struct image_files *files, struct archive *archive,
                      struct archive_entry *entry, struct error *error) {
    AUTO_FREE char *path = context_clean_path(archive_entry_pathname(entry) ?: "");
    AUTO_FREE char *target = path ? target_of(entry, path) : NULL;
    if (!path || (!target && archive_entry_filetype(entry) != AE_IFREG))
        return 0;
    if (files->member_count == IMAGE_FILES_MAX)
        return error_set(error, ERROR_INVALID, "it has over %d files, so it is not a saved image",
                         IMAGE_FILES_MAX);

    uint8_t block[64 * KIB];
    for (la_ssize_t length; (length = archive_read_data(archive, block, sizeof block)) != 0;) {
        if (length < 0)
            return unreadable(archive, error);
        TRY(uploads_write(files->uploads, block, (size_t)length, error));
    }

    files->members = memory_resize(files->members, files->member_count + 1, sizeof *files->members);
    files->members[files->member_count++] = (struct tar_member){
        .path = TAKE_POINTER(path),
        .target = TAKE_POINTER(target),
        .piece = uploads_finish_piece(files->uploads),
    };
    return 0;
}

static int read_tar(struct image_files *files, int fd, struct error *error) {
    AUTO(archive_free) struct archive *archive = archive_read_new();
    archive_read_support_format_tar(archive);
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    if (archive_read_open_fd(archive, fd, 64 * KIB) != ARCHIVE_OK)
        return unreadable(archive, error);

    /* A warning is about a name that the locale cannot show, which is none that an image needs. */
    struct archive_entry *entry = NULL;
    for (int status; (status = archive_read_next_header(archive, &entry)) != ARCHIVE_EOF;) {
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return unreadable(archive, error);
        TRY(add_member(files, archive, entry, error));
    }
    return 0;
}

int image_files_open(struct image_files *files, const char *path, struct error *error) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_system(error, "cannot open it");
    if (!S_ISDIR(status.st_mode))
        return read_tar(files, fd, error);

    files->folder.root = TAKE_FD(fd);
    return 0;
}

static int find_in_folder(struct image_files *files, const char *path, struct piece *ret_piece,
                          struct error *error) {
    AUTO_FREE char *resolved = NULL;
    struct stat status;
    TRY(context_resolve(&files->folder, path, &resolved, &status, error));
    if (!S_ISREG(status.st_mode))
        return error_set(error, ERROR_INVALID, "%s is not a file", path);

    int fd = TRY(context_open(&files->folder, resolved, O_RDONLY | O_NONBLOCK, error));
    return error_wrap(uploads_adopt(files->uploads, fd, ret_piece, error), error, "%s", path);
}

/* As when a tar is unpacked, the last of one name counts. */
static const struct tar_member *find_member(const struct image_files *files, const char *path) {
    for (size_t i = files->member_count; i-- > 0;)
        if (text_equal(files->members[i].path, path))
            return &files->members[i];
    return NULL;
}

int image_files_find(struct image_files *files, const char *name, struct piece *ret_piece,
                     struct error *error) {
    AUTO_FREE char *path = context_clean_path(name);
    if (!path)
        return error_set(error, ERROR_INVALID, "it names %s, which is outside it", name);
    if (files->folder.root >= 0)
        return find_in_folder(files, path, ret_piece, error);

    const struct tar_member *member = find_member(files, path);
    for (unsigned links = 0; member && member->target && links < LINKS_MAX; links++)
        member = find_member(files, member->target);
    if (!member || member->target)
        return error_set(error, ERROR_NOT_FOUND, "there is no %s", path);
    *ret_piece = member->piece;
    return 0;
}

int image_files_read(struct image_files *files, const char *name, struct piece *ret_piece,
                     struct buffer *content, struct error *error) {
    TRY(image_files_find(files, name, ret_piece, error));
    uint8_t *room = buffer_reserve(content, ret_piece->size);
    if (!room)
        return error_set(error, ERROR_TOO_LARGE, "%s is over %zu MiB", name, content->limit / MIB);

    TRY(file_read_at(ret_piece->fd, room, ret_piece->size, ret_piece->offset, error));
    buffer_commit(content, ret_piece->size);
    return 0;
}

void image_files_close(struct image_files *files) {
    for (size_t i = 0; i < files->member_count; i++) {
        free(files->members[i].path);
        free(files->members[i].target);
    }
    free(TAKE_POINTER(files->members));
    context_clear(&files->folder);
}
