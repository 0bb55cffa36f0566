/* Writing files. New content is put together in a draft, and the old stays until that is whole. */
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/text.h"
#include "tool/metadata.h"
#include "tool/tool.h"
#include "wire/files.h"

#define LINKS_MAX 40
#define SPARE_FOLDER "/tmp"

struct replacement {
    char *path;
    int folder;
    struct draft draft;
    bool in_place; /* the draft cannot take the old file's place, so it is copied into it */

    /* If not NULL, the file gets this, and the owner that a new one would. */
    char *const *metadata;
};

#define REPLACEMENT_EMPTY ((struct replacement){.folder = -1, .draft = DRAFT_EMPTY})

static void replacement_clear(struct replacement *replacement) {
    draft_discard(&replacement->draft);
    close_fd(&replacement->folder);
    free(replacement->path);
}
DEFINE_AUTO_VALUE(struct replacement, replacement_clear)

static char *folder_of(const char *path) {
    AUTO_FREE char *copy = text_duplicate(path);
    return text_duplicate(dirname(copy));
}

static int find_target(const char *given, bool parents, char **ret_path, struct error *error) {
    if (*given && given[strlen(given) - 1] == '/')
        return error_set(error, ERROR_INVALID, "%.512s ends with a slash; name the file", given);

    TRY(path_resolve(given, ret_path, error));
    AUTO_FREE char *folder = folder_of(*ret_path);
    return parents ? path_make_folder(folder, error) : 0;
}

/* A write goes through a link, even a broken one, and leaves it a link. */
static void follow_links(char **path) {
    for (unsigned i = 0; i < LINKS_MAX; i++) {
        char target[PATH_MAX] = "";
        if (readlink(*path, target, sizeof target - 1) < 0)
            return;

        AUTO_FREE char *folder = folder_of(*path);
        free(*path);
        *path = *target == '/' ? text_duplicate(target) : text_format("%s/%s", folder, target);
    }
}

static int begin_draft(struct replacement *replacement, const char *folder, mode_t mode,
                       struct error *error) {
    close_fd(&replacement->folder);
    replacement->folder = TRY(file_open(AT_FDCWD, folder, O_PATH | O_DIRECTORY, error));
    return draft_begin(replacement->folder, mode, &replacement->draft, error);
}

static int replacement_begin(struct replacement *replacement, const char *given, bool parents,
                             struct error *error) {
    TRY(find_target(given, parents, &replacement->path, error));

    /* Opened only to learn what is wrong with it, since that copies a template's file up. */
    struct stat old;
    bool exists = stat(replacement->path, &old) == 0;
    if (exists ? !S_ISREG(old.st_mode) || access(replacement->path, W_OK) < 0 : errno != ENOENT)
        close(TRY(path_open_regular(replacement->path, O_WRONLY, error)));

    follow_links(&replacement->path);
    AUTO_FREE char *folder = folder_of(replacement->path);
    int result = begin_draft(replacement, folder, exists ? 0600 : 0666, error);
    if (!exists || (result < 0 && error_is_hosts(error)))
        return result;

    /* The user may write the file, but perhaps not its folder, or not give a file its owner. */
    bool keeps_owner = !replacement->metadata;
    replacement->in_place =
        result < 0 || (keeps_owner && fchown(replacement->draft.fd, old.st_uid, old.st_gid) < 0) ||
        fchmod(replacement->draft.fd, old.st_mode & ACCESSPERMS) < 0;
    return result < 0 ? begin_draft(replacement, SPARE_FOLDER, 0600, error) : 0;
}

/* The room is taken first, so that a full disk spoils nothing. Files such as those of /proc know
 * neither that nor truncation. */
static int copy_in_place(const struct replacement *replacement, struct error *error) {
    int draft = replacement->draft.fd;
    AUTO_CLOSE int old = TRY(path_open_regular(replacement->path, O_WRONLY, error));
    off_t size = lseek(draft, 0, SEEK_CUR);
    if (size < 0 || lseek(draft, 0, SEEK_SET) < 0)
        return error_system(error, "cannot rewind the draft");
    if (fallocate(old, FALLOC_FL_KEEP_SIZE, 0, size) < 0 && (errno == ENOSPC || errno == EDQUOT))
        return error_system(error, "cannot make room");
    if (replacement->metadata)
        TRY(metadata_replace(old, replacement->metadata, error));

    TRY(file_pour(draft, old, UINT64_MAX, error));
    return ftruncate(old, size) < 0 && errno != EINVAL ? error_system(error, "cannot shorten it")
                                                       : 0;
}

static int replacement_finish(struct replacement *replacement, struct error *error) {
    if (!replacement->in_place) {
        int result = draft_commit(&replacement->draft, strrchr(replacement->path, '/') + 1, error);
        if (result >= 0 || error->system_errno != EBUSY) /* a mount point */
            return result;
    }
    return copy_in_place(replacement, error);
}

/* With `content` NULL, it comes from the host. */
static int replace(const char *path, bool parents, const struct wire_bytes *content,
                   struct error *error) {
    AUTO(replacement_clear) struct replacement replacement = REPLACEMENT_EMPTY;
    TRY(replacement_begin(&replacement, path, parents, error));
    if (content)
        TRY(file_write_all(replacement.draft.fd, content->data, content->length, error));
    else
        TRY(host_receive_file(replacement.draft.fd, error));
    return replacement_finish(&replacement, error);
}

int command_put(char *const *arguments, struct error *error) {
    return error_wrap(replace(arguments[0], flag_is_set(arguments[1]), NULL, error), error,
                      "writing %.256s", arguments[0]);
}

static int store(char *const *arguments, struct error *error) {
    AUTO(replacement_clear) struct replacement replacement = REPLACEMENT_EMPTY;
    replacement.metadata = arguments + 2;
    TRY(replacement_begin(&replacement, arguments[0], true, error));

    int draft = replacement.draft.fd;
    if (!replacement.in_place)
        TRY(metadata_replace(draft, replacement.metadata, error));
    TRY(flag_is_set(arguments[1]) ? gzip_receive_file(draft, error)
                                  : host_receive_file(draft, error));
    return replacement_finish(&replacement, error);
}

int command_store(char *const *arguments, struct error *error) {
    TRY(error_wrap(store(arguments, error), error, "writing %.256s", arguments[0]));
    return entries_print_one(arguments[0], ENTRIES_FULL, error);
}

/* What a request has appended is taken back if it fails, so that it can be sent again. */
struct appends {
    struct {
        int fd;
        off_t former_size;
    } items[WIRE_WRITES_MAX];
    size_t count;
};

static int append(struct appends *appends, const struct wire_file_write *write, bool parents,
                  struct error *error) {
    AUTO_FREE char *path = NULL;
    TRY(find_target(write->path, parents, &path, error));
    int fd = TRY(path_open_regular(path, O_WRONLY | O_APPEND | O_CREAT, error));

    appends->items[appends->count].fd = fd;
    appends->items[appends->count++].former_size = lseek(fd, 0, SEEK_END);
    return file_write_all(fd, write->data.data, write->data.length, error);
}

static void take_back(const struct appends *appends, struct error *error) {
    for (size_t i = appends->count; i-- > 0;)
        if (ftruncate(appends->items[i].fd, appends->items[i].former_size) < 0)
            error_prefix(error, "an append could not be taken back after this");
}

static int write_each(const struct wire_file_writes *writes, bool parents, struct error *error) {
    struct appends appends = {0};
    int result = 0;
    for (size_t i = 0; i < writes->writes.count && result >= 0; i++) {
        const struct wire_file_write *write = &writes->writes.items[i];
        result = error_wrap(write->append ? append(&appends, write, parents, error)
                                          : replace(write->path, parents, &write->data, error),
                            error, "writing %.256s", write->path);
    }

    if (result < 0)
        take_back(&appends, error);
    for (size_t i = 0; i < appends.count; i++)
        close(appends.items[i].fd);
    return result;
}

int command_write(char *const *arguments, struct error *error) {
    AUTO(buffer_clear) struct buffer input = BUFFER_WITH_LIMIT(WIRE_WRITES_SIZE_MAX);
    TRY(host_read_all(&input, error));

    struct wire_file_writes writes = {0};
    int result = schema_decode(&file_writes_schema, input.data, input.length, &writes, error);
    if (result >= 0)
        result = write_each(&writes, flag_is_set(arguments[0]), error);
    schema_clear(&file_writes_schema, &writes);
    return result;
}
