/* libarchive's own extractor works by whole paths from the current folder. This one holds a
 * descriptor of each folder, and gives the kernel one name at a time. */
#include <limits.h>
#include <stdio.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/tar.h"
#include "base/text.h"

#define FOLDERS_SIZE_MAX (64 * MIB)

/* A folder gets its mode and time last, since filling it needs the one and changes the other. */
struct folder {
    char *path;
    mode_t mode;
    struct timespec times[2];
};

struct unpacker {
    const struct tar_unpacking *how;
    const struct tar_source *source;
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

static mode_t mode_of(const struct unpacker *unpacker, const struct tar_entry *entry) {
    return entry->mode & (unpacker->how->keeps_privileges ? ALLPERMS : ACCESSPERMS);
}

static void times_of(const struct tar_entry *entry, struct timespec ret_times[2]) {
    ret_times[0] = (struct timespec){.tv_nsec = UTIME_OMIT};
    ret_times[1] = entry->modified;
}

static int unpack_folder(struct unpacker *unpacker, const struct tar_entry *entry,
                         const struct place *place, struct error *error) {
    if (text_equal(place->name, ".") && !unpacker->how->folder_is_new)
        return 0;
    close(TRY(make_folder(place->parent, place->name, S_IRWXU | mode_of(unpacker, entry), error)));

    unpacker->folders_size += sizeof(struct folder) + strlen(entry->path);
    if (unpacker->folders_size > FOLDERS_SIZE_MAX)
        return error_set(error, ERROR_INVALID, "the archive has too many folders");

    unpacker->folders =
        memory_resize(unpacker->folders, unpacker->folder_count + 1, sizeof(struct folder));
    struct folder *folder = &unpacker->folders[unpacker->folder_count++];
    *folder = (struct folder){text_duplicate(entry->path), .mode = mode_of(unpacker, entry)};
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

static int unpack_file(const struct unpacker *unpacker, const struct tar_entry *entry,
                       const struct place *place, struct error *error) {
    AUTO(draft_discard) struct draft draft = DRAFT_EMPTY;
    TRY(draft_begin(place->parent, 0600, &draft, error));
    TRY(unpacker->source->pour(unpacker->source->context, draft.fd, error));

    struct timespec times[2];
    times_of(entry, times);
    if (fchmod(draft.fd, mode_of(unpacker, entry)) < 0 || futimens(draft.fd, times) < 0)
        return error_system(error, "cannot set its mode and time");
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

static int unpack_symbolic_link(const struct tar_entry *entry, const struct place *place,
                                struct error *error) {
    struct draft_name draft = draft_name_generate();
    if (symlinkat(entry->link, place->parent, draft.text) < 0)
        return error_system(error, "cannot make the link");

    struct timespec times[2];
    times_of(entry, times);
    utimensat(place->parent, draft.text, times, AT_SYMLINK_NOFOLLOW);
    return commit_link(place, draft.text, error);
}

/* Any content, mode or time that the entry has is ignored: it would change the other file too. */
static int unpack_hard_link(const struct unpacker *unpacker, const struct tar_entry *entry,
                            const struct place *place, struct error *error) {
    AUTO(place_clear) struct place other = {.parent = -1};
    TRY(find_place(unpacker, entry->link, &other, error));

    struct draft_name draft = draft_name_generate();
    if (linkat(other.parent, other.name, place->parent, draft.text, 0) < 0)
        return error_system(error, "cannot link it to %.256s", entry->link);
    return commit_link(place, draft.text, error);
}

static int unpack_entry(struct unpacker *unpacker, const struct tar_entry *entry,
                        struct error *error) {
    AUTO(place_clear) struct place place = {.parent = -1};
    TRY(find_place(unpacker, entry->path, &place, error));

    switch (entry->kind) {
    case TAR_FOLDER:
        return unpack_folder(unpacker, entry, &place, error);
    case TAR_FILE:
        return unpack_file(unpacker, entry, &place, error);
    case TAR_HARD_LINK:
        return unpack_hard_link(unpacker, entry, &place, error);
    case TAR_SYMBOLIC_LINK:
        return unpack_symbolic_link(entry, &place, error);
    default:
        if (!unpacker->how->on_skipped)
            return error_set(error, ERROR_INVALID, "devices and FIFOs are not unpacked");
        unpacker->how->on_skipped(entry->path);
        return 0;
    }
}

static int unpack_only_file(struct unpacker *unpacker, struct error *error) {
    const struct tar_source *source = unpacker->source;
    struct tar_entry entry;
    if (!TRY(source->next(source->context, &entry, error)) || entry.kind != TAR_FILE)
        return error_set(error, ERROR_INVALID, "what came is not a regular file");

    entry.path = unpacker->how->only_file;
    TRY(unpack_entry(unpacker, &entry, error));
    if (TRY(source->next(source->context, &entry, error)))
        return error_set(error, ERROR_INVALID, "more came than the one file that was asked for");
    return 0;
}

int tar_unpack(const struct tar_unpacking *unpacking, struct tar_source source,
               struct error *error) {
    AUTO(unpacker_clear) struct unpacker unpacker = {unpacking, .source = &source};
    if (unpacking->only_file)
        return unpack_only_file(&unpacker, error);

    for (struct tar_entry entry; TRY(source.next(source.context, &entry, error));)
        TRY(error_wrap(unpack_entry(&unpacker, &entry, error), error, "%.256s", entry.path));
    for (size_t i = unpacker.folder_count; i-- > 0;)
        TRY(error_wrap(finish_folder(&unpacker, &unpacker.folders[i], error), error, "%.256s",
                       unpacker.folders[i].path));
    return 0;
}
