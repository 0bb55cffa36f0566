#include <glob.h>

#include "base/text.h"
#include "tool/build/files.h"

DEFINE_AUTO_VALUE(glob_t, globfree)
DEFINE_AUTO_POINTER(struct archive, archive_write_free)

static int write_failure(struct archive *tar, struct error *error) {
    return error_set(error, ERROR_UNAVAILABLE, "cannot write the archive: %s",
                     archive_error_string(tar) ?: "no reason is given");
}

static int write_entry(void *tar, struct archive_entry *entry, struct content content,
                       struct error *error) {
    static uint8_t block[ENTRY_BLOCK_SIZE];
    if (archive_write_header(tar, entry) < ARCHIVE_WARN)
        return write_failure(tar, error);

    for (ssize_t length; content.fd >= 0 && (length = read(content.fd, block, sizeof block));) {
        if (length < 0)
            return error_system(error, "cannot read %.256s", archive_entry_pathname(entry));
        if (archive_write_data(tar, block, (size_t)length) < 0)
            return write_failure(tar, error);
    }
    return 0;
}

static bool has_dot_part(const char *path) {
    AUTO_FREE char *closed = text_format("%s/", path);
    return strstr(closed, "/./") || strstr(closed, "/../");
}

static int write_source(struct archive *tar, const char *path, struct error *error) {
    return entries_walk(path, *basename(path) ? basename(path) : "root", write_entry, tar, error);
}

/* As in Docker, a wildcard matches names that start with a dot, and may match nothing. */
static int write_matches(struct archive *tar, const char *pattern, struct error *error) {
    AUTO_FREE char *clean = build_path_clean(pattern);
    AUTO_FREE char *path = text_format("/%s", clean);
    struct stat status;
    if (lstat(path, &status) == 0)
        return write_source(tar, path, error);
    if (!strpbrk(path, "*?["))
        return error_set(error, ERROR_NOT_FOUND, "the stage has no %.256s", path);

    AUTO(globfree) glob_t found = {0};
    int result = glob(path, GLOB_PERIOD, NULL, &found);
    if (result != 0 && result != GLOB_NOMATCH)
        return error_system(error, "cannot look for %.256s", path);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!has_dot_part(found.gl_pathv[i]))
            TRY(write_source(tar, found.gl_pathv[i], error));
    return 0;
}

int copy_out(wire_texts patterns, int output, struct error *error) {
    AUTO(archive_write_free) struct archive *tar = archive_write_new();
    archive_write_set_format_pax_restricted(tar);
    archive_write_set_options(tar, "hdrcharset=BINARY");
    archive_write_set_bytes_per_block(tar, ENTRY_BLOCK_SIZE);
    archive_write_set_bytes_in_last_block(tar, 1);
    if (archive_write_open_fd(tar, output) != ARCHIVE_OK)
        return write_failure(tar, error);

    for (size_t i = 0; i < patterns.count; i++)
        TRY(write_matches(tar, patterns.items[i], error));
    return archive_write_close(tar) == ARCHIVE_OK ? 0 : write_failure(tar, error);
}
