/* Preloaded into QEMU, so that guest memory can be handed to it read-only.
 *
 * QEMU takes descriptors for disks and sockets, but opens a memory file by name, and before 8.2
 * always for writing, even to map it privately. Many sandboxes share that file, so no VMM may be
 * able to write to it. This library is no guard: a QEMU that gets round it finds no such file at
 * all. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include "vmm/qemu_shim.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

int open64(const char *file, int oflag, ...) {
    if (strncmp(file, QEMU_HANDED_PATH, strlen(QEMU_HANDED_PATH)) == 0)
        return fcntl((int)strtol(file + strlen(QEMU_HANDED_PATH), NULL, 10), F_DUPFD_CLOEXEC, 0);

    va_list arguments;
    va_start(arguments, oflag);
    mode_t mode = oflag & (O_CREAT | O_TMPFILE) ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return openat(AT_FDCWD, file, oflag, mode);
}

/* What a fortified build calls when there is no mode. */
int __open64_2(const char *file, int oflag);  /* NOLINT: the C library chose the name */
int __open64_2(const char *file, int oflag) { /* NOLINT */
    return open64(file, oflag, 0);
}
