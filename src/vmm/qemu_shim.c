/* Preloaded into QEMU, so that guest memory can be handed to it read-only.
 *
 * QEMU takes descriptors for disks and sockets, but opens a memory file by name, and before 8.2
 * always for writing, even to map it privately. Many sandboxes share that file, so no VMM may be
 * able to write to it. This library is no guard: a QEMU that gets round it finds no such file at
 * all.
 *
 * QEMU also knows only one file for all of memory, so saved pages are laid over it here. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include "vmm/qemu_shim.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* From when QEMU opens its memory until it has mapped it, which is before it has a guest. */
static int memory_fd = -1;
bool shim_has_guest_memory;

static int number_in(const char *text) {
    return text ? (int)strtol(text, NULL, 10) : -1;
}

int open64(const char *file, int oflag, ...) {
    if (strncmp(file, QEMU_HANDED_PATH, strlen(QEMU_HANDED_PATH)) == 0)
        return memory_fd = fcntl(number_in(file + strlen(QEMU_HANDED_PATH)), F_DUPFD_CLOEXEC, 0);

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

static bool lay_run(char *memory, int protection, int flags, int pages,
                    const struct shim_run *run) {
    char *target = memory + run->offset;
    if (run->mapped)
        return mmap(target, run->length, protection, flags | MAP_FIXED, pages,
                    (off_t)run->packed_at) != MAP_FAILED;

    for (uint64_t done = 0; done < run->length;) {
        ssize_t got =
            pread(pages, target + done, run->length - done, (off_t)(run->packed_at + done));
        if (got <= 0)
            return false;
        done += (uint64_t)got;
    }
    return true;
}

static bool lay_runs(char *memory, size_t size, int protection, int flags) {
    int pages = number_in(getenv(QEMU_PAGES_VARIABLE));
    int list = number_in(getenv(QEMU_RUNS_VARIABLE));
    if (list < 0)
        return true;

    struct shim_run runs[256];
    ssize_t got = 0;
    while ((got = read(list, runs, sizeof runs)) > 0)
        for (size_t i = 0; i < (size_t)got / sizeof *runs; i++)
            if (runs[i].offset + runs[i].length > size ||
                !lay_run(memory, protection, flags, pages, &runs[i]))
                return false;
    return got == 0 && close(list) == 0 && close(pages) == 0;
}

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset) {
    void *memory = mmap(addr, len, prot, flags, fd, offset);
    if (fd < 0 || fd != memory_fd || memory == MAP_FAILED)
        return memory;

    memory_fd = -1;
    shim_has_guest_memory = true;
    if (!lay_runs(memory, len, prot, flags)) {
        perror("cannot lay the saved pages over the guest's memory");
        _exit(EXIT_FAILURE);
    }
    return memory;
}
