#include "agent/image_file.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

int image_file_open(const char *path, int flags, size_t *ret_size, struct error *error) {
    AUTO_CLOSE int fd = open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0644);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_system(error, "cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        return error_set(error, ERROR_INVALID, "%s is not a regular file", path);
    if ((size_t)status.st_size > IMAGE_FILE_SIZE_MAX)
        return error_set(error, ERROR_TOO_LARGE, "%s is over %zu bytes", path, IMAGE_FILE_SIZE_MAX);

    *ret_size = (size_t)status.st_size;
    return TAKE_FD(fd);
}

int image_file_read(int fd, size_t size, struct buffer *target, struct error *error) {
    uint8_t *room = buffer_reserve(target, size);
    if (!room)
        return error_set(error, ERROR_TOO_LARGE, "the file is over %zu bytes", target->limit);
    TRY(file_read_at(fd, room, size, 0, error));
    buffer_commit(target, size);
    return 0;
}

int image_folder_make(int directory, const char *path, struct error *error) {
    if (file_exists(directory, path))
        return 0;

    AUTO_FREE char *copy = text_duplicate(path);
    if (strchr(path + 1, '/'))
        TRY(image_folder_make(directory, dirname(copy), error));
    if (mkdirat(directory, path, 0755) < 0)
        return error_system(error, "cannot make the folder %s", path);
    return 0;
}
