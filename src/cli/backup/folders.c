#include <search.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/backup/backup.h"
#include "cli/text/activity.h"

/* A new filesystem has it. */
#define LOST_AND_FOUND "lost+found"

int folder_lock(const char *path, struct error *error) {
    AUTO_CLOSE int folder = TRY(directory_open(AT_FDCWD, path, error));
    if (flock(folder, LOCK_EX | LOCK_NB) == 0)
        return TAKE_FD(folder);
    return errno == EWOULDBLOCK
               ? error_set(error, ERROR_CONFLICT, "a server is using %s; stop it first", path)
               : error_system(error, "cannot lock %s", path);
}

int folder_lock_empty(const char *path, mode_t mode, struct error *error) {
    mode_t mask = umask(0);
    AUTO_CLOSE int made = directory_make(AT_FDCWD, path, mode, error);
    umask(mask);
    TRY(made);

    AUTO_CLOSE int folder = TRY(folder_lock(path, error));
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(folder, ".", &names, error));
    if (names.count > (size_t)text_list_has(&names, LOST_AND_FOUND))
        return error_set(error, ERROR_CONFLICT, "%s is not empty; choose a new folder", path);
    return TAKE_FD(folder);
}

void folder_empty(int folder) {
    AUTO(text_list_clear) struct text_list names = {0};
    directory_list(folder, ".", &names, NULL);
    for (size_t i = 0; i < names.count; i++)
        if (!text_equal(names.items[i], LOST_AND_FOUND))
            file_remove_tree(folder, names.items[i], NULL);
}

static bool is_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

int folder_check_apart(int outer, int inner, struct error *error) {
    struct stat wanted;
    struct stat here;
    struct stat above;
    if (fstat(outer, &wanted) < 0 || fstat(inner, &here) < 0)
        return error_system(error, "cannot examine a folder");
    if (is_same(&here, &wanted))
        return error_set(error, ERROR_INVALID,
                         "a backup and its data directory cannot be inside one another");

    AUTO_CLOSE int parent = openat(inner, "..", O_PATH | O_CLOEXEC);
    if (parent < 0 || fstat(parent, &above) < 0 || is_same(&above, &here))
        return 0;
    return folder_check_apart(outer, parent, error);
}

struct copying {
    int from;
    int to;
    void *linked; /* a tree of struct linked_file */
};

/* One with several names, and the first of them that was copied. */
struct linked_file {
    dev_t device;
    ino_t inode;
    char *path;
};

static int compare_linked(const void *left, const void *right) {
    const struct linked_file *a = left;
    const struct linked_file *b = right;
    return (a->inode > b->inode) - (a->inode < b->inode)
               ?: (a->device > b->device) - (a->device < b->device);
}

static void free_linked(void *file) {
    free(((struct linked_file *)file)->path);
    free(file);
}

static int copy_file(struct copying *copying, const char *path, const struct stat *status,
                     struct error *error) {
    struct linked_file key = {status->st_dev, status->st_ino, NULL};
    struct linked_file **known =
        (struct linked_file **)tfind(&key, &copying->linked, compare_linked);
    if (known && linkat(copying->to, (*known)->path, copying->to, path, 0) == 0)
        return 0;

    if (!known && status->st_nlink > 1) {
        struct linked_file *first = NEW(struct linked_file);
        *first = (struct linked_file){key.device, key.inode, text_duplicate(path)};
        if (!tsearch(first, &copying->linked, compare_linked))
            free_linked(first);
    }
    activity_describe("copying %s", path);
    TRY(file_copy(copying->from, path, copying->to, path, error));
    activity_count((uint64_t)status->st_blocks * S_BLKSIZE);
    return 0;
}

static int copy_link(const struct copying *copying, const char *path, struct error *error) {
    char target[PATH_MAX] = "";
    if (readlinkat(copying->from, path, target, sizeof target - 1) < 0 ||
        symlinkat(target, copying->to, path) < 0)
        return error_system(error, "cannot copy the link %s", path);
    return 0;
}

/* `follows` is for the top, where a link leads to a part that is kept on another disk. */
static int copy_entry(struct copying *copying, const char *path, bool follows,
                      struct error *error) {
    struct stat status;
    if (fstatat(copying->from, path, &status, follows ? 0 : AT_SYMLINK_NOFOLLOW) < 0)
        return error_system(error, "cannot examine %s", path);

    if (S_ISLNK(status.st_mode))
        return copy_link(copying, path, error);
    if (S_ISREG(status.st_mode)) {
        TRY(copy_file(copying, path, &status, error));
    } else if (S_ISDIR(status.st_mode)) {
        AUTO(text_list_clear) struct text_list names = {0};
        TRY(directory_list(copying->from, path, &names, error));
        if (mkdirat(copying->to, path, 0700) < 0)
            return error_system(error, "cannot make %s", path);
        for (size_t i = 0; i < names.count; i++) {
            AUTO_FREE char *inner = text_format("%s/%s", path, names.items[i]);
            TRY(copy_entry(copying, inner, false, error));
        }
    } else {
        return 0;
    }

    const struct timespec times[] = {status.st_atim, status.st_mtim};
    if (fchmodat(copying->to, path, status.st_mode & ACCESSPERMS, 0) < 0 ||
        utimensat(copying->to, path, times, 0) < 0)
        return error_system(error, "cannot set the mode and time of %s", path);
    return 0;
}

static bool is_among(const char *name, const char *const *names) {
    while (*names && !text_equal(*names, name))
        names++;
    return *names || text_equal(name, LOST_AND_FOUND);
}

int folder_copy(int from, int to, const char *const *left_out, struct error *error) {
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(from, ".", &names, error));

    struct copying copying = {from, to, NULL};
    int result = 0;
    for (size_t i = 0; i < names.count && result >= 0; i++)
        if (!is_among(names.items[i], left_out))
            result = copy_entry(&copying, names.items[i], true, error);
    tdestroy(copying.linked, free_linked);
    return result;
}

int folder_flush_all(int folder, struct error *error) {
    activity_describe("flushing the copy");
    return syncfs(folder) < 0 ? error_system(error, "cannot flush the copy") : 0;
}
