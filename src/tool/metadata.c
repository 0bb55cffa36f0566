#include "tool/metadata.h"

#include <linux/limits.h>
#include <sys/xattr.h>

#include "base/text.h"
#include "wire/files.h"

/* Each ends with a NUL. Untouched pages cost nothing. */
static char names[XATTR_LIST_MAX];

static bool is_text(const char *bytes, size_t length) {
    return !memchr(bytes, '\0', length) && utf8_is_valid(bytes, length);
}

void metadata_read(const char *path, struct text_list *pairs) {
    ssize_t end = listxattr(path, names, sizeof names);
    size_t room = WIRE_METADATA_SIZE_MAX;
    for (ssize_t at = 0; at < end && pairs->count / 2 < WIRE_METADATA_MAX;
         at += (ssize_t)strlen(names + at) + 1) {
        const char *name = text_after(names + at, WIRE_METADATA_PREFIX);
        if (!name || !*name || !is_text(name, strlen(name)))
            continue;

        char value[WIRE_METADATA_SIZE_MAX + 1];
        ssize_t length = getxattr(path, names + at, value, WIRE_METADATA_SIZE_MAX);
        if (length < 0 || strlen(name) + (size_t)length > room || !is_text(value, (size_t)length))
            continue;

        value[length] = '\0';
        room -= strlen(name) + (size_t)length;
        TEXT_LIST_ADD(pairs, name, value);
    }
}

int metadata_replace(int fd, char *const *pairs, struct error *error) {
    ssize_t end = flistxattr(fd, names, sizeof names);
    for (ssize_t at = 0; at < end; at += (ssize_t)strlen(names + at) + 1)
        if (text_after(names + at, WIRE_METADATA_PREFIX) && fremovexattr(fd, names + at) < 0)
            return error_system(error, "cannot remove its earlier metadata");

    for (; pairs[0] && pairs[1]; pairs += 2) {
        AUTO_FREE char *name = text_format(WIRE_METADATA_PREFIX "%s", pairs[0]);
        if (fsetxattr(fd, name, pairs[1], strlen(pairs[1]), 0) == 0)
            continue;
        if (errno == ENOTSUP)
            return error_set(error, ERROR_INVALID, "its filesystem cannot keep metadata");
        return error_system(error, "cannot keep the metadata \"%.64s\"", pairs[0]);
    }
    return 0;
}
