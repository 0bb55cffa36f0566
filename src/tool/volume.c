/* Volumes: volume DEVICE WRITABLE_FLAG VERB [ARGUMENT...], as root.
 *
 * Each run mounts the device for itself, where no path leads, and makes that its root. So a link in
 * a volume reaches nothing outside it, and what the workload has done to its own mount does not
 * matter. The two mounts share one filesystem in the kernel, and so one cache. */
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "tool/tool.h"

/* From linux/fs.h, which clashes with sys/mount.h under some versions of glibc. */
#ifndef FIFREEZE
#define FIFREEZE _IOWR('X', 119, int)
#endif

#define UNCHANGED UINT32_MAX
#define FIRST_USER 1000

#define LOST_AND_FOUND "lost+found"
#define FIRST_FREE_INODE 11

struct attributes {
    uint32_t uid;
    uint32_t gid;
    uint32_t mode;
};

/* From three arguments, each a number or empty. */
static struct attributes attributes_from(char *const *arguments) {
    uint64_t values[3];
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        if (!text_to_unsigned(arguments[i], UINT32_MAX, &values[i]))
            values[i] = UNCHANGED;
    return (struct attributes){(uint32_t)values[0], (uint32_t)values[1], (uint32_t)values[2]};
}

static struct attributes for_new_file(struct attributes given) {
    return (struct attributes){given.uid == UNCHANGED ? FIRST_USER : given.uid,
                               given.gid == UNCHANGED ? FIRST_USER : given.gid, given.mode};
}

static int apply(const char *path, struct attributes attributes, struct error *error) {
    if (chown(path, attributes.uid, attributes.gid) < 0 ||
        (attributes.mode != UNCHANGED && chmod(path, attributes.mode) < 0))
        return error_system(error, "cannot set the owner and the mode of %.512s", path);
    return 0;
}

static int make_parents(const char *path, struct attributes of_child, struct error *error) {
    struct attributes attributes = for_new_file(of_child);
    attributes.mode = UNCHANGED;
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *parent = text_from_bytes(path, (size_t)(slash - path));
        if (mkdir(parent, 0777) == 0)
            TRY(apply(parent, attributes, error));
        else if (errno != EEXIST)
            return error_system(error, "cannot make the folder %.512s", parent);
    }
    return 0;
}

/* PATH */
static int verb_stat(char *const *arguments, struct error *error) {
    return entries_print_one(arguments[0], ENTRIES_WITH_TIMES, error);
}

/* PATH DEPTH */
static int verb_list(char *const *arguments, struct error *error) {
    return entries_print_folder(arguments[0], arguments[1], ENTRIES_WITH_TIMES, error);
}

/* PATH UID GID MODE */
static int verb_set(char *const *arguments, struct error *error) {
    TRY(apply(arguments[0], attributes_from(arguments + 1), error));
    return verb_stat(arguments, error);
}

/* PATH UID GID MODE PARENTS_FLAG */
static int verb_mkdir(char *const *arguments, struct error *error) {
    struct attributes attributes = attributes_from(arguments + 1);
    AUTO_FREE char *path = NULL;
    TRY(path_resolve(arguments[0], &path, error));
    bool exists = file_exists(AT_FDCWD, path);
    if (flag_is_set(arguments[4]))
        TRY(make_parents(path, attributes, error));

    TRY(command_mkdir((char *[]){path, arguments[4]}, error));
    TRY(apply(path, exists ? attributes : for_new_file(attributes), error));
    return verb_stat(arguments, error);
}

/* PATH UID GID MODE PARENTS_FLAG REPLACE_FLAG; reads the content */
static int verb_put(char *const *arguments, struct error *error) {
    struct attributes attributes = attributes_from(arguments + 1);
    AUTO_FREE char *path = NULL;
    TRY(path_resolve(arguments[0], &path, error));
    bool exists = file_exists(AT_FDCWD, path);
    if (exists && !flag_is_set(arguments[5]))
        return error_set(error, ERROR_CONFLICT, "%.512s exists already", path);
    if (flag_is_set(arguments[4]))
        TRY(make_parents(path, attributes, error));

    TRY(command_put((char *[]){arguments[0], arguments[4]}, error));
    TRY(apply(path, exists ? attributes : for_new_file(attributes), error));
    return verb_stat(arguments, error);
}

/* Leaves nothing in the journal, which a guest with a read-only drive could not replay. The volume
 * takes no more writes from this guest. */
static int verb_settle(char *const *arguments __attribute__((unused)), struct error *error) {
    AUTO_CLOSE int top = TRY(directory_open(AT_FDCWD, "/", error));
    return ioctl(top, FIFREEZE, 0) < 0 ? error_system(error, "cannot empty the journal") : 0;
}

/* clang-format off */
static const struct verb {
    const char *name;
    tool_command *run;
    size_t arguments;
    bool writes;
} verbs[] = {
    {"stat",   verb_stat,      1, false},
    {"list",   verb_list,      2, false},
    {"read",   command_read,   3, false},
    {"set",    verb_set,       4, true},
    {"mkdir",  verb_mkdir,     5, true},
    {"put",    verb_put,       6, true},
    {"remove", command_remove, 2, true},
    {"settle", verb_settle,    0, false},
};
/* clang-format on */

static int configure(int context, const char *device, bool writable) {
    if (fsconfig(context, FSCONFIG_SET_STRING, "source", device, 0) < 0)
        return -1;
    if (!writable)
        return fsconfig(context, FSCONFIG_SET_FLAG, "ro", NULL, 0);

    /* Both keep the host's file sparse. */
    TRY(fsconfig(context, FSCONFIG_SET_FLAG, "noinit_itable", NULL, 0));
    return fsconfig(context, FSCONFIG_SET_FLAG, "discard", NULL, 0);
}

/* mke2fs gives that folder the first free inode and spare blocks, unlike one that a user makes. */
static bool is_new(int tree) {
    struct stat status;
    return fstatat(tree, LOST_AND_FOUND, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           status.st_ino == FIRST_FREE_INODE && status.st_size > status.st_blksize;
}

/* Returns a mount that is attached nowhere. */
static int open_volume(const char *device, bool writable, struct error *error) {
    AUTO_CLOSE int context = fsopen("ext4", FSOPEN_CLOEXEC);
    AUTO_CLOSE int tree =
        context < 0 || configure(context, device, writable) < 0 ||
                fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0
            ? -1
            : fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
    if (tree < 0)
        return error_set(error, ERROR_PRECONDITION, "the volume cannot be mounted: %s",
                         strerror(errno));

    /* A new one is to be empty, and open to whichever user an image has. */
    if (writable && is_new(tree) &&
        (fchmodat(tree, ".", 0777, 0) < 0 || unlinkat(tree, LOST_AND_FOUND, AT_REMOVEDIR) < 0))
        return error_system(error, "cannot prepare the new volume");
    return TAKE_FD(tree);
}

static int mount_for_workload(const char *device, bool writable, const char *path,
                              struct error *error) {
    /* The snapshot that this guest came from had a placeholder there. */
    AUTO_CLOSE int drive = TRY(file_open(AT_FDCWD, device, O_RDONLY, error));
    if (ioctl(drive, BLKFLSBUF, 0) < 0)
        return error_system(error, "cannot drop the cache of %s", device);

    AUTO_CLOSE int tree = TRY(open_volume(device, writable, error));
    TRY(path_make_folder(path, error));
    if (move_mount(tree, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS) < 0)
        return error_system(error, "cannot put the mount in place");
    return 0;
}

static int run_within(const char *device, bool writable, const struct verb *verb,
                      char *const *arguments, struct error *error) {
    AUTO_CLOSE int tree = TRY(open_volume(device, writable, error));
    if (fchdir(tree) < 0 || chroot(".") < 0)
        return error_system(error, "cannot enter the volume");
    TRY(verb->run(arguments, error));
    if (!verb->writes)
        return 0;

    AUTO_CLOSE int top = TRY(directory_open(AT_FDCWD, "/", error));
    return syncfs(top) < 0 ? error_system(error, "cannot flush the volume") : 0;
}

int command_volume(char *const *arguments, struct error *error) {
    const char *device = arguments[0];
    bool writable = flag_is_set(arguments[1]);
    const char *name = arguments[2];
    char *const *rest = arguments + 3;
    size_t count = 0;
    while (rest[count])
        count++;

    if (text_equal(name, "mount") && count == 1)
        return mount_for_workload(device, writable, rest[0], error);
    for (const struct verb *verb = verbs; verb < verbs + ARRAY_SIZE(verbs); verb++)
        if (text_equal(verb->name, name) && verb->arguments == count)
            return run_within(device, writable, verb, rest, error);
    return error_set(error, ERROR_UNSUPPORTED,
                     "this sandbox's guest tool has no \"volume %s\" with those arguments", name);
}
