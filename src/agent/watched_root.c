#include "agent/watched_root.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "agent/account.h"
#include "base/text.h"

/* Inotify hears little or nothing from these, and a FUSE daemon could keep the agent waiting. */
static const unsigned long silent_filesystems[] = {PROC_SUPER_MAGIC, SYSFS_MAGIC, FUSE_SUPER_MAGIC};

static int make_absolute(const char *user, const char *path, char **ret_path, struct error *error) {
    if (*path == '/') {
        *ret_path = text_duplicate(path);
        return 0;
    }

    AUTO(account_clear) struct account account = {0};
    TRY(account_find(user, &account, error));
    const char *rest = text_equal(path, "~") ? "" : (text_after(path, "~/") ?: path);
    *ret_path = text_format("%s/%s", account.home, rest);
    return 0;
}

int watched_root_find(const char *user, const char *path, char **ret_root, struct error *error) {
    AUTO_FREE char *absolute = NULL;
    TRY(make_absolute(user, path, &absolute, error));

    struct stat status;
    struct statfs filesystem;
    AUTO_FREE char *root = realpath(absolute, NULL);
    if (!root || stat(root, &status) < 0 || statfs(root, &filesystem) < 0) {
        bool is_missing = errno == ENOENT || errno == ENOTDIR;
        return error_set(error, is_missing ? ERROR_NOT_FOUND : ERROR_INVALID,
                         "cannot watch %.512s: %s", absolute, strerror(errno));
    }
    if (!S_ISDIR(status.st_mode))
        return error_set(error, ERROR_INVALID,
                         "%.512s is not a folder; watch the folder that it is in", absolute);

    for (size_t i = 0; i < ARRAY_SIZE(silent_filesystems); i++)
        if ((unsigned long)filesystem.f_type == silent_filesystems[i])
            return error_set(error, ERROR_INVALID,
                             "%.512s is on a filesystem that does not report its changes", root);
    *ret_root = TAKE_POINTER(root);
    return 0;
}
