#include "wire/path.h"

#include <limits.h>
#include <string.h>

static int rank(char byte) {
    if (byte == '\0')
        return 0;
    return byte == '/' ? 1 : 1 + (unsigned char)byte;
}

int path_compare(const char *a, const char *b) {
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    return rank(a[at]) - rank(b[at]);
}

bool path_is_plain(const char *path) {
    do {
        if (*path++ != '/')
            return false;
        size_t length = strcspn(path, "/");
        if (length > NAME_MAX || (length <= 2 && strspn(path, ".") == length))
            return false;
        path += length;
    } while (*path);
    return true;
}
