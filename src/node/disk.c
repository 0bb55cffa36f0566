#include "node/disk.h"

#include <stdio.h>

#include "base/child.h"
#include "base/file.h"
#include "base/text.h"

int disk_find_formatter(char **ret_path, struct error *error) {
    *ret_path = child_find_program("mke2fs");
    if (!*ret_path)
        return error_set(error, ERROR_NOT_FOUND,
                         "mke2fs is missing; install the package e2fsprogs");
    return 0;
}

static int format(const char *path, uint32_t size_mib, const char *const *options,
                  size_t option_count, struct error *error) {
    AUTO_FREE char *formatter = NULL;
    TRY(disk_find_formatter(&formatter, error));

    AUTO_FREE char *draft = text_format("%s.new", path);
    AUTO_CLOSE int fd = TRY(file_open(AT_FDCWD, draft, O_WRONLY | O_CREAT | O_TRUNC, error));
    if (ftruncate(fd, (off_t)(size_mib * MIB)) < 0)
        return error_system(error, "cannot make a disk of %u MiB", size_mib);

    AUTO(text_list_clear) struct text_list arguments = {0};
    TEXT_LIST_ADD(&arguments, formatter, "-q", "-F", "-t", "ext4", "-b", "4096", "-m", "0");
    text_list_add_all(&arguments, options, option_count);
    text_list_add(&arguments, draft);
    TRY(child_run(arguments.items, NULL, deadline_in_scaled(MINUTE), error));
    return rename(draft, path) < 0 ? error_system(error, "cannot put %s in place", path) : 0;
}

int disk_make(const char *path, uint32_t size_mib, struct error *error) {
    /* With no backup superblocks and its tables in one place, 10 GiB take about 100 KiB to copy. */
    static const char *const options[] = {
        "-O", "sparse_super2,^resize_inode", "-E",
        "num_backup_sb=0,packed_meta_blocks=1,assume_storage_prezeroed=1,nodiscard"};
    return format(path, size_mib, options, ARRAY_SIZE(options), error);
}

int disk_make_root(const char *path, struct error *error) {
    /* Each 128 MiB that it grows by brings as many inodes again. */
    static const char *const options[] = {"-I256", "-N16384", "-O^has_journal,^resize_inode",
                                          "-Eassume_storage_prezeroed=1,nodiscard"};
    return format(path, ROOT_DISK_MIB, options, ARRAY_SIZE(options), error);
}
