#include <inttypes.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/text.h"
#include "tool/build/entries.h"

/* A run of zeros that is shorter than this is not worth a hole. */
#define HOLE_SIZE_MIN (4 * KIB)

struct block {
    const void *bytes;
    size_t length;
    int64_t offset;
};

static int make_room(const struct placing *placing, struct error *error) {
    return placing->make_room ? placing->make_room(error) : 0;
}

/* Moves on to the next block, past any hole. Returns 0 at the end. */
static int next_block(struct content content, struct block *block, struct error *error) {
    static uint8_t bytes[ENTRY_BLOCK_SIZE];
    if (content.archive) {
        int result =
            archive_read_data_block(content.archive, &block->bytes, &block->length, &block->offset);
        if (result != ARCHIVE_OK && result != ARCHIVE_EOF)
            return tar_failure(content.archive, error);
        return result == ARCHIVE_OK;
    }

    off_t offset = block->offset + (off_t)block->length;
    off_t data = lseek(content.fd, offset, SEEK_DATA);
    if (data < 0 && errno == ENXIO)
        return 0;
    ssize_t length = TEMP_FAILURE_RETRY(read(content.fd, bytes, sizeof bytes));
    if (length < 0)
        return error_system(error, "cannot read it");
    *block = (struct block){bytes, (size_t)length, MAX(data, offset)};
    return length > 0;
}

static bool is_hole(const struct block *block) {
    const uint8_t *bytes = block->bytes;
    return block->length >= HOLE_SIZE_MIN && bytes[0] == 0 &&
           memcmp(bytes, bytes + 1, block->length - 1) == 0;
}

int placing_fill(const struct placing *placing, int fd, struct content content, off_t size,
                 struct error *error) {
    off_t written = 0;
    for (struct block block = {0}; TRY(next_block(content, &block, error));) {
        size = MAX(size, block.offset + (off_t)block.length);
        if (block.length == 0 || is_hole(&block))
            continue;
        if (written > 0)
            TRY(make_room(placing, error));
        TRY(file_write_at(fd, block.bytes, block.length, block.offset, error));
        written = block.offset + (off_t)block.length;
    }

    if (written < size && ftruncate(fd, size) < 0)
        return error_system(error, "cannot set its size");
    return 0;
}

static int make_file(const struct placing *placing, const char *real, struct archive_entry *entry,
                     struct content content, struct error *error) {
    AUTO_CLOSE int fd = open(real, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_system(error, "cannot make it");
    return placing_fill(placing, fd, content, archive_entry_size(entry), error);
}

static int make_other(const char *real, struct archive_entry *entry, struct error *error) {
    mode_t type = archive_entry_filetype(entry);
    int result = type == AE_IFDIR   ? mkdir(real, 0700)
                 : type == AE_IFLNK ? symlink(archive_entry_symlink(entry) ?: "", real)
                                    : mknod(real, type | 0600, archive_entry_rdev(entry));
    return result < 0 ? error_system(error, "cannot make it") : 0;
}

static int set_attributes(const char *real, struct archive_entry *entry, struct error *error) {
    const char *name = NULL;
    const void *value = NULL;
    size_t size = 0;
    archive_entry_xattr_reset(entry);
    while (archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK) {
        /* The overlay that a sandbox lays over the root would obey these. */
        if (text_after(name, "trusted.overlay."))
            continue;

        /* Those of other systems have no place here, and a link cannot have a user's. */
        if (lsetxattr(real, name, value, size, 0) < 0 && errno != ENOTSUP && errno != EPERM)
            return error_system(error, "cannot set its attribute %.128s", name);
    }
    return 0;
}

static void set_time(const char *real, struct timespec time) {
    utimensat(AT_FDCWD, real, (struct timespec[]){time, time}, AT_SYMLINK_NOFOLLOW);
}

/* A change of owner drops setuid bits and capabilities, so it comes first. */
static int describe(struct placing *placing, const char *real, struct archive_entry *entry,
                    struct error *error) {
    mode_t type = archive_entry_filetype(entry);
    if (lchown(real, (uid_t)archive_entry_uid(entry), (gid_t)archive_entry_gid(entry)) < 0)
        return error_system(error, "cannot set its owner");
    if (type != AE_IFLNK && chmod(real, archive_entry_perm(entry)) < 0)
        return error_system(error, "cannot set its mode");
    TRY(set_attributes(real, entry, error));

    struct timespec time = {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)};
    if (type == AE_IFDIR)
        text_list_add_format(&placing->folders, "%" PRId64 " %s", (int64_t)time.tv_sec, real);
    else
        set_time(real, time);
    return 0;
}

/* Returns whether a folder stays there. */
static int make_way(const struct placing *placing, const char *real, bool for_folder,
                    struct error *error) {
    TRY(make_room(placing, error));
    struct stat status;
    if (lstat(real, &status) < 0)
        return 0;
    if (for_folder && S_ISDIR(status.st_mode))
        return 1;
    if (text_equal(real, "."))
        return error_set(error, ERROR_INVALID, "the root must be a folder");
    TRY(file_remove_tree(AT_FDCWD, real, error));
    return 0;
}

static int add(struct placing *placing, const char *real, struct archive_entry *entry,
               struct content content, struct error *error) {
    mode_t type = archive_entry_filetype(entry);
    if (!TRY(make_way(placing, real, type == AE_IFDIR, error)))
        TRY(type == AE_IFREG ? make_file(placing, real, entry, content, error)
                             : make_other(real, entry, error));
    return describe(placing, real, entry, error);
}

int placing_add(struct placing *placing, const char *real, struct archive_entry *entry,
                struct content content, struct error *error) {
    return error_wrap(add(placing, real, entry, content, error), error, "/%.256s", real);
}

int placing_link(struct placing *placing, const char *real, const char *target,
                 struct error *error) {
    if (text_equal(real, target))
        return 0;
    TRY(make_way(placing, real, false, error));
    if (linkat(AT_FDCWD, target, AT_FDCWD, real, 0) < 0)
        return error_system(error, "cannot make /%.256s a hard link to /%.256s", real, target);
    return 0;
}

void placing_finish(struct placing *placing) {
    for (size_t i = 0; i < placing->folders.count; i++) {
        char *path = NULL;
        struct timespec time = {.tv_sec = strtoll(placing->folders.items[i], &path, 10)};

        /* A later entry may have put a link on the way to it. */
        AUTO_FREE char *real = NULL;
        if (root_locate(path + 1, &real, NULL) >= 0 && root_is_folder(real))
            set_time(real, time);
    }
    text_list_clear(&placing->folders);
}
