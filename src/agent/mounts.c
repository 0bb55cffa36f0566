#include "agent/mounts.h"

#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "agent/fixtures.h"
#include "agent/image_file.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "wire/volume.h"

/* From linux/fs.h, which clashes with sys/mount.h under some versions of glibc. */
#ifndef FIFREEZE
#define FIFREEZE _IOWR('X', 119, int)
#endif

#define DATA_ONLY (MS_NOSUID | MS_NODEV | MS_NOEXEC)
#define RUN_FOLDERS_MAX 256

struct filesystem {
    const char *source;
    const char *target;
    const char *type;
    unsigned long flags;
    const char *options;
};

static const struct filesystem early_filesystems[] = {
    {"devtmpfs", "/dev", "devtmpfs", MS_NOSUID, "mode=0755"},
    {"proc", "/proc", "proc", DATA_ONLY, NULL},
};

/* No kill frees a tmpfs, so together they may not take all of the workload's memory. */
static const struct filesystem late_filesystems[] = {
    {"sysfs", "/sys", "sysfs", DATA_ONLY, NULL},
    {"cgroup2", "/sys/fs/cgroup", "cgroup2", DATA_ONLY, "nsdelegate"},
    {"devpts", "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, "gid=5,mode=0620,ptmxmode=0666"},
    {"tmpfs", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777,size=40%"},
    {"tmpfs", "/run", "tmpfs", MS_NOSUID | MS_NODEV, "mode=0755,size=10%"},
};

static const struct {
    const char *path;
    const char *target;
} device_links[] = {
    {"/dev/fd", "/proc/self/fd"},
    {"/dev/stdin", "/proc/self/fd/0"},
    {"/dev/stdout", "/proc/self/fd/1"},
    {"/dev/stderr", "/proc/self/fd/2"},
};

/* Opening one of these is what loads its module, so the kernel cannot be left to make them. */
#define MISCELLANEOUS_MAJOR 10
static const struct {
    const char *path;
    unsigned minor;
    mode_t mode;
} dormant_devices[] = {
    {"/dev/fuse", 229, 0666},
    {"/dev/loop-control", 237, 0660},
    {"/dev/net/tun", 200, 0666},
};

static const struct {
    const char *on_disk;
    const char *target;
} storage_folders[] = {
    {"storage/containerd", "/var/lib/containerd"},
    {"storage/containers", "/var/lib/containers"},
    {"storage/docker", "/var/lib/docker"},
};

static int disk = -1; /* its top folder, which no path reaches after the switch */
static struct layers layers;

static int mount_one(const struct filesystem *filesystem, struct error *error) {
    /* An image may have a file or a broken link where the mount point has to be. */
    struct stat status;
    if (stat(filesystem->target, &status) < 0 || !S_ISDIR(status.st_mode)) {
        unlink(filesystem->target);
        TRY(image_folder_make(AT_FDCWD, filesystem->target, error));
    }

    if (mount(filesystem->source, filesystem->target, filesystem->type, filesystem->flags,
              filesystem->options) < 0)
        return error_system(error, "cannot mount %s (%s) on %s", filesystem->source,
                            filesystem->type, filesystem->target);
    return 0;
}

static int mount_all(const struct filesystem *filesystems, size_t count, struct error *error) {
    for (size_t i = 0; i < count; i++)
        TRY(mount_one(&filesystems[i], error));
    return 0;
}

static int mount_in_root(const struct filesystem *filesystems, size_t count, struct error *error) {
    TRY(mount_all(filesystems, count, error));
    for (size_t i = 0; i < count; i++)
        fixtures_add_folder(filesystems[i].target, 0755);
    return 0;
}

int mounts_prepare(struct error *error) {
    return mount_all(early_filesystems, ARRAY_SIZE(early_filesystems), error);
}

static int keep_layers(struct error *error) {
    layers.template = TRY(directory_open(AT_FDCWD, "/template", error));
    layers.upper = TRY(directory_open(disk, "upper", error));
    layers.merged = open_tree(AT_FDCWD, "/overlay", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    return layers.merged < 0 ? error_system(error, "cannot mount the overlay a second time") : 0;
}

const struct layers *mounts_layers(void) {
    return &layers;
}

static int enter_overlay(const struct options *options, struct error *error) {
    const struct filesystem disks[] = {
        {options->root, "/template", "ext4", MS_RDONLY, NULL},
        /* Zeroing inode tables in the background would fill in the host's sparse file. */
        {options->disk, "/disk", "ext4", MS_NOATIME, "noinit_itable"},
    };
    TRY(mount_all(disks, ARRAY_SIZE(disks), error));
    disk = TRY(directory_open(AT_FDCWD, "/disk", error));
    TRY(image_folder_make(disk, "upper", error));
    TRY(image_folder_make(disk, "work", error));

    /* Without redirect_dir, a folder that came with the template could not be renamed. */
    const struct filesystem overlay = {
        "overlay", "/overlay", "overlay", MS_NOATIME,
        "lowerdir=/template,upperdir=/disk/upper,workdir=/disk/work,redirect_dir=on"};
    TRY(mount_one(&overlay, error));
    TRY(keep_layers(error));

    if (chdir("/overlay") < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
        return error_system(error, "cannot switch to the new root");
    return 0;
}

static int make_device_links(struct error *error) {
    for (size_t i = 0; i < ARRAY_SIZE(device_links); i++)
        if (symlink(device_links[i].target, device_links[i].path) < 0)
            return error_system(error, "cannot make %s", device_links[i].path);
    return 0;
}

static int make_dormant_devices(struct error *error) {
    TRY(image_folder_make(AT_FDCWD, "/dev/net", error));
    for (size_t i = 0; i < ARRAY_SIZE(dormant_devices); i++) {
        const char *path = dormant_devices[i].path;
        dev_t number = makedev(MISCELLANEOUS_MAJOR, dormant_devices[i].minor);
        if ((mknod(path, S_IFCHR, number) < 0 && errno != EEXIST) ||
            chmod(path, dormant_devices[i].mode) < 0)
            return error_system(error, "cannot make %s", path);
    }
    return 0;
}

static int make_usual_folders(struct error *error) {
    if (mkdir("/tmp", 0) == 0 && chmod("/tmp", 01777) < 0)
        return error_system(error, "cannot open /tmp to all users");
    fixtures_add_folder("/tmp", 01777);

    TRY(image_folder_make(AT_FDCWD, "/etc", error));
    fixtures_add_folder("/etc", 0755);
    return 0;
}

/* After the switch, so that a /lib that links to /usr/lib is followed inside the image. */
static int mount_modules(const char *device, struct error *error) {
    struct utsname system;
    uname(&system);
    AUTO_FREE char *target = text_format("/lib/modules/%s", system.release);
    const struct filesystem modules = {device, target, "ext4", MS_RDONLY | DATA_ONLY, NULL};
    return mount_in_root(&modules, 1, error);
}

static int bind_storage(const char *on_disk, const char *target, struct error *error) {
    TRY(image_folder_make(disk, on_disk, error));
    TRY(image_folder_make(AT_FDCWD, target, error));
    fixtures_add_folder(target, 0755);

    AUTO_CLOSE int tree = open_tree(disk, on_disk, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    if (tree < 0 ||
        move_mount(tree, "", AT_FDCWD, target, MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS) < 0)
        return error_system(error, "cannot mount container storage on %s", target);
    return 0;
}

/* Commands run without these, so an odd image or a full disk is no reason to give up the boot. */
static void add_conveniences(const struct options *options) {
    struct error error;
    if (make_usual_folders(&error) < 0)
        log_warning("%s", error.message);
    if (mount_modules(options->modules, &error) < 0)
        log_warning("%s", error.message);
    for (size_t i = 0; i < ARRAY_SIZE(storage_folders); i++)
        if (bind_storage(storage_folders[i].on_disk, storage_folders[i].target, &error) < 0)
            log_warning("%s", error.message);
}

/* Makes the folders below `from` again below `to`, as far as it can, and counts them off `*left`.
 */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by *left */
static void repeat_folders(int from, int to, unsigned *left) {
    AUTO(text_list_clear) struct text_list names = {0};
    directory_list(from, ".", &names, NULL);

    for (size_t i = 0; i < names.count && *left > 0; i++) {
        const char *name = names.items[i];
        struct stat status;
        AUTO_CLOSE int source = file_open(from, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, NULL);
        if (source < 0 || fstat(source, &status) < 0 || mkdirat(to, name, 0700) < 0)
            continue;

        --*left;
        AUTO_CLOSE int copy = directory_open(to, name, NULL);
        if (copy >= 0 && fchown(copy, status.st_uid, status.st_gid) == 0 &&
            fchmod(copy, status.st_mode & ALLPERMS) == 0)
            repeat_folders(source, copy, left);
    }
}

/* Images are made for engines that mount nothing on /run, so their servers expect the folders that
 * the image has there. Its files would be stale ids and locks. */
static int mount_late_filesystems(struct error *error) {
    AUTO_CLOSE int covered = directory_open(AT_FDCWD, "/run", NULL);
    TRY(mount_in_root(late_filesystems, ARRAY_SIZE(late_filesystems), error));

    AUTO_CLOSE int fresh = TRY(directory_open(AT_FDCWD, "/run", error));
    if (covered >= 0)
        repeat_folders(covered, fresh, &(unsigned){RUN_FOLDERS_MAX});
    return 0;
}

int mounts_switch_root(const struct options *options, struct error *error) {
    TRY(enter_overlay(options, error));
    TRY(mount_in_root(early_filesystems, ARRAY_SIZE(early_filesystems), error));
    TRY(mount_late_filesystems(error));
    TRY(make_device_links(error));
    TRY(make_dormant_devices(error));
    add_conveniences(options);
    return 0;
}

/* By their drives, since the tool mounted them and the workload may have moved them. */
static int flush_volumes(struct error *error) {
    int result = 0;
    for (int letter = WIRE_VOLUME_FIRST_LETTER; letter <= 'z'; letter++) {
        AUTO_FREE char *device = text_format(WIRE_VOLUME_DEVICE_FORMAT, letter);
        AUTO_CLOSE int drive = open(device, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (drive < 0)
            break;
        if (ioctl(drive, BLKFLSBUF, 0) < 0)
            result = error_system(error, "cannot flush the volume on %s", device);
    }
    return result;
}

int mounts_flush_disk(struct error *error) {
    int volumes = flush_volumes(error);

    /* Not sync(), which would also wait for filesystems whose FUSE daemon is frozen. */
    return syncfs(disk) < 0 ? error_system(error, "cannot flush the disk") : volumes;
}

int mounts_seal_disk(struct error *error) {
    int volumes = flush_volumes(error);
    AUTO_CLOSE int context = fspick(disk, "", FSPICK_EMPTY_PATH | FSPICK_CLOEXEC);
    if (context >= 0 && fsconfig(context, FSCONFIG_SET_FLAG, "ro", NULL, 0) == 0 &&
        fsconfig(context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0) == 0)
        return volumes;

    /* Something still has a file open for writing: a loop device, say. EBUSY is already frozen. */
    if (ioctl(disk, FIFREEZE, 0) < 0 && errno != EBUSY)
        return error_system(error, "cannot leave the disk clean");
    return volumes;
}
