#include "tool/build/disks.h"

#include <linux/fsmap.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "base/memory.h"
#include "tool/tool.h"
#include "wire/build.h"

#define IMAGE DISKS_SCRATCH "/image"
#define STAGE DISKS_SCRATCH "/stage"

/* The host copies the disks as the guest leaves them, and a crash ends the build. So it need not be
 * asked to flush them. */
#define DISK_OPTIONS "barrier=0,noinit_itable"

/* From the kernel's ext4.h, which Debian 12 does not install. */
#define EXT4_IOC_RESIZE_FS _IOW('f', 16, uint64_t)
#define SUPERBLOCK_OFFSET 1024
#define BLOCK_COUNT_OFFSET 4 /* its low half is enough for 16 TiB */

#define BLOCK_SIZE_OF_IMAGE (4 * KIB)
#define GROUP_SIZE (128 * MIB) /* inodes come only with a whole new group */
#define FREE_BYTES_MIN (4 * MIB)
#define FREE_INODES_MIN 2048 /* for the folders above one file, too */
#define RANGES_AT_ONCE 1024

static const char *mounted[3];
static size_t mounted_count;

static int mount_one(const char *source, const char *target, const char *type, unsigned long flags,
                     const char *options, struct error *error) {
    if (mkdir(target, 0755) < 0 || mount(source, target, type, flags | MS_NOATIME, options) < 0)
        return error_system(error, "cannot mount %s", source);
    mounted[mounted_count++] = target;
    return 0;
}

static int mount_work(struct error *error) {
    TRY(mount_one(BUILD_WORK_DEVICE, DISKS_WORK, "ext4", 0, DISK_OPTIONS, error));
    if ((mkdir(DISKS_UPPER, 0755) < 0 && errno != EEXIST) ||
        (mkdir(DISKS_WORK "/work", 0755) < 0 && errno != EEXIST))
        return error_system(error, "cannot prepare the work disk");
    return 0;
}

int disks_enter(enum disks_view view, struct error *error) {
    umask(022);
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        mount("tmpfs", DISKS_SCRATCH, "tmpfs", 0, "mode=0755") < 0)
        return error_system(error, "cannot make a place for mounts");

    TRY(mount_one(BUILD_IMAGE_DEVICE, IMAGE, "ext4", view == VIEW_STAGE ? MS_RDONLY : 0,
                  DISK_OPTIONS, error));
    if (view != VIEW_IMAGE)
        TRY(mount_work(error));
    if (view == VIEW_STAGE)
        TRY(mount_one("overlay", STAGE, "overlay", 0,
                      "lowerdir=" IMAGE ",upperdir=" DISKS_UPPER ",workdir=" DISKS_WORK
                      "/work,redirect_dir=on,metacopy=off,index=off",
                      error));

    if (chdir(view == VIEW_STAGE ? STAGE : IMAGE) < 0)
        return error_system(error, "cannot enter the root");
    return 0;
}

/* Unmounting reports no failure to write. */
static int flush(const char *path, struct error *error) {
    AUTO_CLOSE int fd = TRY(directory_open(AT_FDCWD, path, error));
    return syncfs(fd) < 0 ? error_system(error, "cannot write the builder's disk") : 0;
}

int disks_leave(struct error *error) {
    if (chdir("/") < 0)
        return error_system(error, "cannot leave the root");
    while (mounted_count > 0) {
        const char *path = mounted[--mounted_count];
        TRY(flush(path, error));
        if (umount(path) < 0)
            return error_system(error, "cannot unmount %s", path);
    }
    return 0;
}

static int read_sizes(uint64_t *ret_filesystem, uint64_t *ret_device, struct error *error) {
    uint8_t count[sizeof(uint32_t)];
    AUTO_CLOSE int device = TRY(file_open(AT_FDCWD, BUILD_IMAGE_DEVICE, O_RDONLY, error));
    TRY(file_read_at(device, count, sizeof count, SUPERBLOCK_OFFSET + BLOCK_COUNT_OFFSET, error));

    struct reader reader = {.data = count, .length = sizeof count};
    *ret_filesystem = reader_take_integer(&reader, sizeof count) * BLOCK_SIZE_OF_IMAGE;
    *ret_device = (uint64_t)lseek(device, 0, SEEK_END);
    return 0;
}

int disks_grow_image(struct error *error) {
    struct statvfs room;
    if (statvfs(".", &room) < 0)
        return error_system(error, "cannot examine the image");
    if (room.f_bavail * room.f_frsize >= FREE_BYTES_MIN && room.f_favail >= FREE_INODES_MIN)
        return 0;

    uint64_t size = 0;
    uint64_t limit = 0;
    TRY(read_sizes(&size, &limit, error));
    uint64_t wanted = MIN(roundup(size + GROUP_SIZE / 2, GROUP_SIZE), limit);
    if (room.f_favail < FREE_INODES_MIN)
        wanted = MIN(roundup(size, GROUP_SIZE) + GROUP_SIZE, limit);

    /* At the limit, what is left may still do. */
    uint64_t blocks = wanted / BLOCK_SIZE_OF_IMAGE;
    AUTO_CLOSE int root = TRY(directory_open(AT_FDCWD, ".", error));
    if (wanted > size && ioctl(root, EXT4_IOC_RESIZE_FS, &blocks) < 0)
        return error_system(error, "cannot grow the image");
    return 0;
}

/* Returns whether there are more. */
static int print_some_ranges(int root, struct fsmap_head *head, struct error *error) {
    if (ioctl(root, FS_IOC_GETFSMAP, head) < 0)
        return error_system(error, "cannot map the image");

    AUTO(buffer_clear) struct buffer ranges = BUFFER_WITH_LIMIT(MIB);
    for (size_t i = 0; i < head->fmh_entries; i++) {
        const struct fsmap *range = &head->fmh_recs[i];
        if ((range->fmr_flags & FMR_OF_SPECIAL_OWNER) && range->fmr_owner == FMR_OWN_FREE) {
            buffer_append_integer(&ranges, range->fmr_physical, sizeof(uint64_t));
            buffer_append_integer(&ranges, range->fmr_length, sizeof(uint64_t));
        }
    }
    TRY(host_write(ranges.data, ranges.length, error));

    if (head->fmh_entries == 0 || (head->fmh_recs[head->fmh_entries - 1].fmr_flags & FMR_OF_LAST))
        return 0;
    fsmap_advance(head);
    return 1;
}

int disks_measure_image(struct error *error) {
    uint64_t size = 0;
    uint64_t limit = 0;
    TRY(flush(".", error));
    TRY(read_sizes(&size, &limit, error));

    AUTO(buffer_clear) struct buffer start = BUFFER_WITH_LIMIT(sizeof size);
    buffer_append_integer(&start, size, sizeof size);
    TRY(host_write(start.data, start.length, error));

    AUTO_CLOSE int root = TRY(directory_open(AT_FDCWD, ".", error));
    AUTO_FREE struct fsmap_head *head = memory_new(1, fsmap_sizeof(RANGES_AT_ONCE));
    head->fmh_count = RANGES_AT_ONCE;
    head->fmh_keys[1] = (struct fsmap){.fmr_device = UINT32_MAX,
                                       .fmr_flags = UINT32_MAX,
                                       .fmr_physical = UINT64_MAX,
                                       .fmr_owner = UINT64_MAX,
                                       .fmr_offset = UINT64_MAX};
    while (TRY(print_some_ranges(root, head, error)))
        continue;
    return 0;
}

bool disks_work_is_full(void) {
    struct statvfs room;
    return statvfs(DISKS_WORK, &room) == 0 &&
           (room.f_bavail * room.f_frsize < MIB || room.f_favail == 0);
}

int root_confine(int (*work)(void *context, struct error *error), void *context,
                 struct error *error) {
    AUTO_CLOSE int outside = TRY(directory_open(AT_FDCWD, "/", error));
    AUTO_CLOSE int inside = TRY(directory_open(AT_FDCWD, ".", error));
    if (chroot(".") < 0)
        return error_system(error, "cannot enter the root");

    int result = work(context, error);
    if (fchdir(outside) < 0 || chroot(".") < 0 || fchdir(inside) < 0)
        return error_system(error, "cannot leave the root");
    return result;
}
