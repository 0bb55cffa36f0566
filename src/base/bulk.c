#include "base/bulk.h"

#include <fcntl.h>
#include <sys/mman.h>

/* The two blocks are one huge page, which the kernel pins and hands to the disk in one piece. */
#define MEMORY_SIZE (2 * BULK_BLOCK_SIZE)

/* Returns whether that changed anything. */
static bool set_direct(int fd, bool direct) {
    int flags = fcntl(fd, F_GETFL);
    int wanted = direct ? flags | O_DIRECT : flags & ~O_DIRECT;
    return flags >= 0 && wanted != flags && fcntl(fd, F_SETFL, wanted) == 0;
}

int bulk_begin(int fd, struct bulk *ret_bulk, struct error *error) {
    uint8_t *wide =
        mmap(NULL, 2 * MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED)
        return error_system(error, "cannot get memory for a large file");

    size_t before = -(uintptr_t)wide % MEMORY_SIZE;
    uint8_t *aligned = wide + before;
    if (before > 0)
        munmap(wide, before);
    munmap(aligned + MEMORY_SIZE, MEMORY_SIZE - before);
    madvise(aligned, MEMORY_SIZE, MADV_HUGEPAGE);

    set_direct(fd, true);
    *ret_bulk = (struct bulk){fd, {aligned, aligned + BULK_BLOCK_SIZE}};
    return 0;
}

/* A length or an offset that is not whole sectors, as at most files' ends, needs the cache. */
static bool is_worth_retrying(const struct bulk *bulk) {
    int cause = errno;
    bool is_worth = cause == EINTR || (cause == EINVAL && set_direct(bulk->fd, false));
    errno = cause;
    return is_worth;
}

int bulk_read(const struct bulk *bulk, uint8_t *block, size_t most, struct error *error) {
    for (;;) {
        ssize_t length = read(bulk->fd, block, MIN(most, BULK_BLOCK_SIZE));
        if (length >= 0)
            return (int)length;
        if (!is_worth_retrying(bulk))
            return error_system(error, "cannot read");
    }
}

int bulk_write(const struct bulk *bulk, const uint8_t *block, size_t length, struct error *error) {
    for (size_t done = 0; done < length;) {
        ssize_t step = write(bulk->fd, block + done, length - done);
        if (step > 0)
            done += (size_t)step;
        else if (step == 0 || !is_worth_retrying(bulk))
            return error_system(error, "cannot write");
    }
    return 0;
}

void bulk_end(struct bulk *bulk) {
    if (!bulk->blocks[0])
        return;

    set_direct(bulk->fd, false);
    munmap(bulk->blocks[0], MEMORY_SIZE);
    *bulk = (struct bulk){0};
}
