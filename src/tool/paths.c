#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/text.h"
#include "tool/tool.h"

static char *make_absolute(const char *path) {
    if (*path == '/')
        return text_duplicate(path);
    if (text_equal(path, "~") || text_after(path, "~/"))
        return text_format("%s%s", getenv("HOME") ?: "", path + 1);
    return text_format("%s/%s", getenv("BASE") ?: "", path);
}

int path_resolve(const char *path, char **ret_path, struct error *error) {
    AUTO_FREE char *absolute = make_absolute(path);
    AUTO(buffer_clear) struct buffer clean = BUFFER_WITH_LIMIT(PATH_MAX - 1);

    char *rest = absolute;
    for (const char *name; (name = strsep(&rest, "/"));) {
        if (!*name || text_equal(name, "."))
            continue;
        buffer_append_format(&clean, "/%s", name);
        if (clean.failed || !text_equal(name, ".."))
            continue;

        AUTO_FREE char *real = realpath(buffer_text(&clean), NULL);
        if (!real)
            return error_system(error, "cannot find %.512s", buffer_text(&clean));
        buffer_reset(&clean);
        buffer_append_text(&clean, text_equal(real, "/") ? "" : real);
    }
    if (clean.failed)
        return error_set(error, ERROR_INVALID, "the path %.64s... is over %d bytes", absolute,
                         PATH_MAX - 1);

    *ret_path = text_duplicate(clean.length > 0 ? buffer_text(&clean) : "/");
    return 0;
}

int path_make_folder(const char *path, struct error *error) {
    struct stat status;
    if (stat(path, &status) < 0 && errno == ENOENT) {
        AUTO_FREE char *copy = text_duplicate(path);
        TRY(path_make_folder(dirname(copy), error));
    }

    if (mkdir(path, 0777) == 0)
        return 0;
    int cause = errno;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode)
                   ? 0
                   : error_set(error, ERROR_CONFLICT, "%.512s exists, and is not a folder", path);
    errno = cause;
    return error_system(error, "cannot make the folder %.512s", path);
}

static int require_regular(const char *path, mode_t mode, struct error *error) {
    if (S_ISREG(mode))
        return 0;
    return error_set(error, ERROR_INVALID, "%.512s is %s, not a regular file", path,
                     S_ISDIR(mode)    ? "a folder"
                     : S_ISFIFO(mode) ? "a FIFO"
                     : S_ISSOCK(mode) ? "a socket"
                                      : "a device");
}

int path_open_regular(const char *path, int flags, struct error *error) {
    struct stat status;
    if (stat(path, &status) == 0)
        TRY(require_regular(path, status.st_mode, error));

    AUTO_CLOSE int fd = open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_system(error, "cannot open %.512s", path);
    TRY(require_regular(path, status.st_mode, error));
    return TAKE_FD(fd);
}
