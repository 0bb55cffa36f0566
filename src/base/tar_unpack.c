/* libarchive only parses here. Its own extractor works by whole paths from the current folder; this
 * one holds a descriptor of each folder, and gives the kernel one name at a time. */
#include <archive.h>
#include <archive_entry.h>
#include <limits.h>
#include <stdio.h>

#include "base/bulk.h"
#include "base/draft.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/tar.h"
#include "base/text.h"

#define BLOCK_SIZE (128 * KIB)
#define FOLDERS_SIZE_MAX (64 * MIB)

/* A folder gets its mode and time last, since filling it needs the one and changes the other. */
struct folder {
    char *path;
    mode_t mode;
    struct timespec times[2];
};

struct unpacker {
    const struct tar_unpacking *how;
    struct archive *archive;
    struct folder *folders;
    size_t folder_count;
    size_t folders_size;
};

/* Where an entry goes. */
struct place {
    int parent;
    char *name; /* "." for the top folder itself */
};

static void unpacker_clear(struct unpacker *unpacker) {
    archive_read_free(unpacker->archive);
    for (size_t i = 0; i < unpacker->folder_count; i++)
        free(unpacker->folders[i].path);
    free(unpacker->folders);
}
DEFINE_AUTO_VALUE(struct unpacker, unpacker_clear)

static void place_clear(struct place *place) {
    close_fd(&place->parent);
    free(place->name);
}
DEFINE_AUTO_VALUE(struct place, place_clear)

static int bad_archive(const struct unpacker *unpacker, struct error *error) {
    return error_set(error, ERROR_INVALID, "this is not a whole tar archive: %s",
                     archive_error_string(unpacker->archive) ?: "it is damaged");
}

static int open_folder(int parent, const char *name, int flags, struct error *error) {
    int fd = openat(parent, name, flags | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && (errno == ENOTDIR || errno == ELOOP))
        return error_set(error, ERROR_CONFLICT, "\"%s\" is a link or a file, and not a folder",
                         name);
    return fd < 0 ? error_system(error, "cannot enter \"%s\"", name) : fd;
}

static int make_folder(int parent, const char *name, mode_t mode, struct error *error) {
    if (!text_equal(name, ".") && mkdirat(parent, name, mode) < 0 && errno != EEXIST)
        return error_system(error, "cannot make the folder \"%s\"", name);
    return open_folder(parent, name, O_PATH, error);
}

static int check_path(const char *path, struct error *error) {
    AUTO_FREE char *framed = text_format("/%s/", path);
    if (*path == '/' || strstr(framed, "/../"))
        return error_set(error, ERROR_INVALID, "\"%.256s\" is absolute, or has a \"..\"", path);
    if (!*path || strlen(path) >= PATH_MAX)
        return error_set(error, ERROR_INVALID, "a name is empty, or too long");
    return 0;
}

/* Makes the folders on the way that are missing. */
static int find_place(const struct unpacker *unpacker, const char *path, struct place *ret_place,
                      struct error *error) {
    TRY(check_path(path, error));
    AUTO_FREE char *copy = text_duplicate(path);
    AUTO_CLOSE int parent = TRY(open_folder(unpacker->how->folder, ".", O_PATH, error));

    const char *last = NULL;
    char *rest = copy;
    for (const char *name; (name = strsep(&rest, "/"));) {
        if (!*name || text_equal(name, "."))
            continue;
        if (last) {
            int child = open_folder(parent, last, O_PATH, NULL);
            if (child < 0)
                child = TRY(make_folder(parent, last, 0777, error));
            close(parent);
            parent = child;
        }
        last = name;
    }
    *ret_place = (struct place){TAKE_FD(parent), text_duplicate(last ?: ".")};
    return 0;
}

static mode_t mode_of(const struct unpacker *unpacker, struct archive_entry *entry) {
    return archive_entry_perm(entry) & (unpacker->how->trusted ? ALLPERMS : ACCESSPERMS);
}

static void times_of(struct archive_entry *entry, struct timespec ret_times[2]) {
    ret_times[0] = (struct timespec){.tv_nsec = UTIME_OMIT};
    ret_times[1] = (struct timespec){archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)};
}

static int unpack_folder(struct unpacker *unpacker, struct archive_entry *entry,
                         const struct place *place, struct error *error) {
    if (text_equal(place->name, ".") && !unpacker->how->folder_is_new)
        return 0;
    close(TRY(make_folder(place->parent, place->name, S_IRWXU | mode_of(unpacker, entry), error)));

    const char *path = archive_entry_pathname(entry);
    unpacker->folders_size += sizeof(struct folder) + strlen(path);
    if (unpacker->folders_size > FOLDERS_SIZE_MAX)
        return error_set(error, ERROR_INVALID, "the archive has too many folders");

    unpacker->folders =
        memory_resize(unpacker->folders, unpacker->folder_count + 1, sizeof(struct folder));
    struct folder *folder = &unpacker->folders[unpacker->folder_count++];
    *folder = (struct folder){text_duplicate(path), .mode = mode_of(unpacker, entry)};
    times_of(entry, folder->times);
    return 0;
}

static int finish_folder(const struct unpacker *unpacker, const struct folder *folder,
                         struct error *error) {
    AUTO(place_clear) struct place place = {.parent = -1};
    TRY(find_place(unpacker, folder->path, &place, error));

    /* One that was there may be another user's, and is then left as it is. */
    AUTO_CLOSE int fd = open_folder(place.parent, place.name, O_RDONLY, error);
    if (fd < 0)
        return error->system_errno == EACCES ? 0 : fd;
    if ((futimens(fd, folder->times) < 0 || fchmod(fd, folder->mode) < 0) && errno != EPERM)
        return error_system(error, "cannot set its mode and time");
    return 0;
}

static int unpack_content(const struct unpacker *unpacker, int fd, struct error *error) {
    const void *bytes = NULL;
    size_t length = 0;
    la_int64_t offset = 0;
    int status = ARCHIVE_OK;
    while ((status = archive_read_data_block(unpacker->archive, &bytes, &length, &offset)) ==
           ARCHIVE_OK)
        TRY(file_write_at(fd, bytes, length, offset, error));
    return status == ARCHIVE_EOF ? 0 : bad_archive(unpacker, error);
}

static int unpack_in_bulk(const struct unpacker *unpacker, int fd, struct error *error) {
    AUTO(bulk_end) struct bulk bulk = {0};
    TRY(bulk_begin(fd, &bulk, error));

    la_ssize_t length = 0;
    while ((length = archive_read_data(unpacker->archive, bulk.blocks[0], BULK_BLOCK_SIZE)) > 0)
        TRY(bulk_write(&bulk, bulk.blocks[0], (size_t)length, error));
    return length == 0 ? 0 : bad_archive(unpacker, error);
}

static int unpack_file(const struct unpacker *unpacker, struct archive_entry *entry,
                       const struct place *place, struct error *error) {
    AUTO(draft_discard) struct draft draft = DRAFT_EMPTY;
    TRY(draft_begin(place->parent, 0600, &draft, error));

    off_t size = archive_entry_size(entry);
    bool is_sparse = archive_entry_sparse_count(entry) > 0;
    bool in_bulk = unpacker->how->spares_cache && !is_sparse && size >= (off_t)BULK_FILE_SIZE_MIN;
    TRY((in_bulk ? unpack_in_bulk : unpack_content)(unpacker, draft.fd, error));

    /* A sparse file may end with a hole. */
    struct timespec times[2];
    times_of(entry, times);
    if ((is_sparse && ftruncate(draft.fd, size) < 0) ||
        fchmod(draft.fd, mode_of(unpacker, entry)) < 0 || futimens(draft.fd, times) < 0)
        return error_system(error, "cannot set its size, mode and time");
    return draft_commit(&draft, place->name, error);
}

/* Renaming a hard link over another to the same file does nothing, and so leaves the draft. */
static int commit_link(const struct place *place, const char *draft, struct error *error) {
    int result = renameat(place->parent, draft, place->parent, place->name) < 0
                     ? error_system(error, "cannot put it in place")
                     : 0;
    unlinkat(place->parent, draft, 0);
    return result;
}

static int unpack_symbolic_link(struct archive_entry *entry, const struct place *place,
                                struct error *error) {
    struct draft_name draft = draft_name_generate();
    if (symlinkat(archive_entry_symlink(entry) ?: "", place->parent, draft.text) < 0)
        return error_system(error, "cannot make the link");

    struct timespec times[2];
    times_of(entry, times);
    utimensat(place->parent, draft.text, times, AT_SYMLINK_NOFOLLOW);
    return commit_link(place, draft.text, error);
}

/* Any content, mode or time that the entry has is ignored: it would change the other file too. */
static int unpack_hard_link(const struct unpacker *unpacker, struct archive_entry *entry,
                            const struct place *place, struct error *error) {
    const char *target = archive_entry_hardlink(entry);
    AUTO(place_clear) struct place other = {.parent = -1};
    TRY(find_place(unpacker, target, &other, error));

    struct draft_name draft = draft_name_generate();
    if (linkat(other.parent, other.name, place->parent, draft.text, 0) < 0)
        return error_system(error, "cannot link it to %.256s", target);
    return commit_link(place, draft.text, error);
}

static int unpack_entry(struct unpacker *unpacker, struct archive_entry *entry, const char *path,
                        struct error *error) {
    AUTO(place_clear) struct place place = {.parent = -1};
    TRY(find_place(unpacker, path, &place, error));
    if (archive_entry_hardlink(entry))
        return unpack_hard_link(unpacker, entry, &place, error);

    switch (archive_entry_filetype(entry)) {
    case AE_IFDIR:
        return unpack_folder(unpacker, entry, &place, error);
    case AE_IFREG:
        return unpack_file(unpacker, entry, &place, error);
    case AE_IFLNK:
        return unpack_symbolic_link(entry, &place, error);
    default:
        if (!unpacker->how->on_skipped)
            return error_set(error, ERROR_INVALID, "devices and FIFOs are not unpacked");
        unpacker->how->on_skipped(path);
        return 0;
    }
}

/* A warning is most often of a name that the locale cannot show, which is then given as bytes. */
static int next_entry(const struct unpacker *unpacker, struct archive_entry **ret_entry,
                      struct error *error) {
    int status = archive_read_next_header(unpacker->archive, ret_entry);
    if (status == ARCHIVE_EOF)
        return 0;
    return status == ARCHIVE_OK || status == ARCHIVE_WARN ? 1 : bad_archive(unpacker, error);
}

static int unpack_only_file(struct unpacker *unpacker, struct error *error) {
    struct archive_entry *entry = NULL;
    if (!TRY(next_entry(unpacker, &entry, error)) || archive_entry_hardlink(entry) ||
        archive_entry_filetype(entry) != AE_IFREG)
        return error_set(error, ERROR_INVALID, "what came is not a regular file");

    TRY(unpack_entry(unpacker, entry, unpacker->how->only_file, error));
    if (TRY(next_entry(unpacker, &entry, error)))
        return error_set(error, ERROR_INVALID, "more came than the one file that was asked for");
    return 0;
}

int tar_unpack(const struct tar_unpacking *unpacking, int input, struct error *error) {
    AUTO(unpacker_clear) struct unpacker unpacker = {unpacking, .archive = archive_read_new()};
    archive_read_support_format_tar(unpacker.archive);
    if (unpacking->trusted) {
        archive_read_support_filter_gzip(unpacker.archive);
        archive_read_support_filter_zstd(unpacker.archive);
    }
    if (archive_read_open_fd(unpacker.archive, input, BLOCK_SIZE) != ARCHIVE_OK)
        return bad_archive(&unpacker, error);
    if (unpacking->only_file)
        return unpack_only_file(&unpacker, error);

    for (struct archive_entry *entry; TRY(next_entry(&unpacker, &entry, error));) {
        AUTO_FREE char *path = text_duplicate(archive_entry_pathname(entry) ?: "");
        TRY(error_wrap(unpack_entry(&unpacker, entry, path, error), error, "%.256s", path));
    }
    for (size_t i = unpacker.folder_count; i-- > 0;)
        TRY(error_wrap(finish_folder(&unpacker, &unpacker.folders[i], error), error, "%.256s",
                       unpacker.folders[i].path));
    return 0;
}
