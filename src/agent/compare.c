#include "agent/compare.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>

#define BLOCK_SIZE (64 * KIB)

int specimen_take(int folder, const char *name, struct specimen *ret_specimen,
                  struct error *error) {
    *ret_specimen = (struct specimen){.folder = folder, .name = name};
    if (folder >= 0 && fstatat(folder, name, &ret_specimen->status, AT_SYMLINK_NOFOLLOW) < 0 &&
        errno != ENOENT)
        return error_system(error, "cannot look at the file");
    return 0;
}

int specimen_open(const struct specimen *specimen) {
    mode_t mode = specimen->status.st_mode;
    if (!S_ISREG(mode) && !S_ISDIR(mode))
        return -1;

    /* It may have become a FIFO since it was looked at, or someone may hold a lease on it. */
    return openat(specimen->folder, specimen->name,
                  O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC |
                      (S_ISDIR(mode) ? O_DIRECTORY : 0));
}

struct wire_file specimen_describe(const struct specimen *specimen) {
    uint64_t size = (uint64_t)specimen->status.st_size;
    switch (specimen->status.st_mode & S_IFMT) {
    case 0:
        return (struct wire_file){FILE_TYPE_NONE, 0};
    case S_IFREG:
        return (struct wire_file){FILE_TYPE_REGULAR, size};
    case S_IFDIR:
        return (struct wire_file){FILE_TYPE_DIRECTORY, 0};
    case S_IFLNK:
        return (struct wire_file){FILE_TYPE_SYMLINK, size};
    default:
        return (struct wire_file){FILE_TYPE_OTHER, 0};
    }
}

/* FNV-1a. */
uint64_t fingerprint_mix(uint64_t fingerprint, const void *bytes, size_t length) {
    for (size_t i = 0; i < length; i++)
        fingerprint = (fingerprint ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return fingerprint;
}

/* Capabilities and access lists are among them. A sum, since they come in no set order. */
static uint64_t attributes_fingerprint(const struct specimen *specimen) {
    static char names[XATTR_LIST_MAX];
    static char value[XATTR_SIZE_MAX];
    AUTO_CLOSE int fd = specimen_open(specimen);
    ssize_t length = fd < 0 ? 0 : flistxattr(fd, names, sizeof names);

    uint64_t sum = 0;
    for (const char *name = names; name - names < length; name += strlen(name) + 1) {
        ssize_t size = fgetxattr(fd, name, value, sizeof value);
        uint64_t named = fingerprint_mix(FINGERPRINT_START, name, strlen(name) + 1);
        sum += fingerprint_mix(named, value, (size_t)MAX(size, 0));
    }
    return sum;
}

uint64_t specimen_fingerprint(const struct specimen *specimen) {
    const struct stat *status = &specimen->status;
    const uint64_t access[] = {status->st_mode, status->st_uid, status->st_gid};
    uint64_t fingerprint = fingerprint_mix(FINGERPRINT_START, access, sizeof access);
    if (S_ISDIR(status->st_mode))
        return fingerprint + attributes_fingerprint(specimen);

    /* Renaming a folder leaves its files' times alone, so only their inodes tell two apart. */
    const uint64_t version[] = {status->st_ino,         status->st_size,
                                status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                                status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    return fingerprint_mix(fingerprint, version, sizeof version);
}

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool same_target(const struct specimen *before, const struct specimen *now) {
    char old[PATH_MAX];
    char new[PATH_MAX];
    ssize_t length = readlinkat(before->folder, before->name, old, sizeof old);
    return length >= 0 && readlinkat(now->folder, now->name, new, sizeof new) == length &&
           memcmp(old, new, (size_t)length) == 0;
}

static bool same_metadata(const struct specimen *before, const struct specimen *now) {
    const struct stat *old = &before->status;
    const struct stat *new = &now->status;
    if (old->st_mode != new->st_mode || old->st_uid != new->st_uid || old->st_gid != new->st_gid ||
        old->st_rdev != new->st_rdev)
        return false;
    if (S_ISLNK(old->st_mode))
        return same_target(before, now);
    if (S_ISREG(old->st_mode) &&
        (old->st_size != new->st_size || !same_time(old->st_mtim, new->st_mtim)))
        return false;
    return attributes_fingerprint(before) == attributes_fingerprint(now);
}

bool comparison_is_pending(const struct comparison *comparison) {
    return comparison->now >= 0;
}

void comparison_clear(struct comparison *comparison) {
    close_fd(&comparison->before);
    close_fd(&comparison->now);
    comparison->offset = 0;
}

enum verdict comparison_begin(struct comparison *comparison, const struct specimen *before,
                              const struct specimen *now) {
    if (!same_metadata(before, now))
        return VERDICT_DIFFERENT;
    if (!S_ISREG(now->status.st_mode))
        return VERDICT_SAME;

    /* The template's own inode, showing through a folder that was moved away and back. */
    if (before->status.st_ino == now->status.st_ino &&
        same_time(before->status.st_ctim, now->status.st_ctim))
        return VERDICT_SAME;
    if ((uint64_t)now->status.st_size > COMPARE_SIZE_MAX)
        return VERDICT_DIFFERENT;

    comparison->before = specimen_open(before);
    comparison->now = specimen_open(now);
    return comparison_continue(comparison);
}

enum verdict comparison_continue(struct comparison *comparison) {
    static uint8_t old[BLOCK_SIZE];
    static uint8_t new[BLOCK_SIZE];
    ssize_t length = pread(comparison->before, old, sizeof old, comparison->offset);
    bool same = length >= 0 &&
                pread(comparison->now, new, sizeof new, comparison->offset) == length &&
                memcmp(old, new, (size_t)length) == 0;
    if (same && length > 0) {
        comparison->offset += length;
        return VERDICT_PENDING;
    }

    comparison_clear(comparison);
    return same ? VERDICT_SAME : VERDICT_DIFFERENT;
}
