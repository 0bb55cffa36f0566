#include <fcntl.h>

#include "base/text.h"
#include "tool/tool.h"

int command_read(char *const *arguments, struct error *error) {
    uint64_t offset = 0;
    uint64_t length = 0;
    if (!text_to_unsigned(arguments[1], INT64_MAX, &offset) ||
        !text_to_unsigned(arguments[2], UINT64_MAX, &length))
        return error_set(error, ERROR_INVALID, "the offset and the length must be numbers");

    AUTO_FREE char *path = NULL;
    TRY(path_resolve(arguments[0], &path, error));
    AUTO_CLOSE int fd = TRY(path_open_regular(path, O_RDONLY, error));

    /* EINVAL: no file on that filesystem could reach so far. */
    if (offset > 0 && lseek(fd, (off_t)offset, SEEK_SET) < 0)
        return errno == EINVAL ? 0 : error_system(error, "cannot seek in %.512s", path);
    return error_wrap(host_send_file(fd, length, error), error, "reading %.512s", path);
}
