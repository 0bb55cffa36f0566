/* From files to a layout, and back. */
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "blob/archive/layout.h"

/* Past the least size, one block in so many ends a chunk: they have about 384 KiB on average. */
#define CHUNK_MIN (128 * KIB)
#define CUT_ODDS 64

#define READ_SIZE (256 * KIB)

struct scan {
    struct layout *layout;
    const struct seal_keys *keys;
    struct buffer chunk; /* so far */
};

static void scan_clear(struct scan *scan) {
    buffer_clear(&scan->chunk);
}
DEFINE_AUTO_VALUE(struct scan, scan_clear)

static void cut(struct scan *scan) {
    if (scan->chunk.length == 0)
        return;
    struct layout_piece *piece = &scan->layout->pieces[scan->layout->piece_count - 1];
    piece->chunk.name = seal_name(scan->keys, scan->chunk.data, scan->chunk.length);
    piece->checksum = XXH3_64bits(scan->chunk.data, scan->chunk.length);
    buffer_reset(&scan->chunk);
}

static void add_block(struct scan *scan, const uint8_t *block, size_t length, uint64_t offset) {
    if (block[0] == 0 && memcmp(block, block + 1, length - 1) == 0)
        return;

    if (scan->chunk.length == 0)
        layout_add_piece(scan->layout);
    layout_add_run(scan->layout, (struct layout_run){offset, (uint32_t)length});
    buffer_append(&scan->chunk, block, length);

    if (scan->chunk.length >= LAYOUT_CHUNK_MAX ||
        (scan->chunk.length >= CHUNK_MIN &&
         XXH3_64bits_withSeed(block, length, scan->keys->cutting) % CUT_ODDS == 0))
        cut(scan);
}

static int scan_content(struct scan *scan, int fd, off_t size, const _Atomic bool *canceled,
                        struct error *error) {
    const off_t block_size = LAYOUT_BLOCK_SIZE;
    AUTO_FREE uint8_t *bytes = memory_resize(NULL, READ_SIZE, 1);

    for (off_t at = 0, end = 0; at < size && TRY(file_next_extent(fd, &at, &end, error));) {
        /* The filesystem's own blocks may be smaller. */
        at -= at % block_size;
        end = MIN(roundup(end, block_size), size);
        while (at < end) {
            if (*canceled)
                return error_set(error, ERROR_INTERRUPTED, "the upload was canceled");
            size_t length = MIN((size_t)(end - at), READ_SIZE);
            TRY(file_read_at(fd, bytes, length, at, error));
            for (size_t done = 0; done < length; done += LAYOUT_BLOCK_SIZE)
                add_block(scan, bytes + done, MIN(length - done, LAYOUT_BLOCK_SIZE),
                          (uint64_t)at + done);
            at += (off_t)length;
        }
    }
    cut(scan);
    return 0;
}

int layout_scan(struct layout *layout, const struct seal_keys *keys, int folder, const char *path,
                const _Atomic bool *canceled, struct error *error) {
    if (!layout_path_is_valid(path))
        return error_set(error, ERROR_INVALID, "\"%s\" is not within the item's folder", path);

    struct stat status;
    char link[PATH_MAX] = "";
    if (fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        (S_ISLNK(status.st_mode) && readlinkat(folder, path, link, sizeof link - 1) < 0))
        return error_system(error, "cannot examine %s", path);
    if (!*link && !S_ISREG(status.st_mode))
        return error_set(error, ERROR_INVALID, "%s is neither a file nor a link", path);

    layout_add_file(layout, (struct layout_file){text_duplicate(path), text_duplicate(link),
                                                 status.st_mode & 0777, (uint64_t)status.st_size});
    if (*link)
        return 0;

    AUTO_CLOSE int fd = TRY(file_open(folder, path, O_RDONLY, error));
    AUTO(scan_clear) struct scan scan = {layout, keys, BUFFER_WITH_LIMIT(LAYOUT_CHUNK_MAX)};
    return error_wrap(scan_content(&scan, fd, status.st_size, canceled, error), error, "reading %s",
                      path);
}

int layout_read_piece(const struct layout *layout, const struct layout_piece *piece, int folder,
                      struct buffer *content, struct error *error) {
    const char *path = layout->files[piece->file].path;
    AUTO_CLOSE int fd = TRY(file_open(folder, path, O_RDONLY, error));
    for (size_t i = 0; i < piece->run_count; i++) {
        const struct layout_run *run = &layout->runs[piece->first_run + i];
        TRY(file_read_at(fd, buffer_reserve(content, run->length), run->length, (off_t)run->offset,
                         error));
        buffer_commit(content, run->length);
    }

    /* Other content under this name would spoil every item that later reuses the chunk. */
    if (XXH3_64bits(content->data, content->length) != piece->checksum)
        return error_set(error, ERROR_CONFLICT, "%s changed while it was being stored", path);
    return 0;
}

int layout_make_files(const struct layout *layout, int folder, struct error *error) {
    for (size_t i = 0; i < layout->file_count; i++) {
        const struct layout_file *file = &layout->files[i];
        AUTO_FREE char *parent = text_duplicate(file->path);
        close(TRY(directory_make(folder, dirname(parent), 0700, error)));
        if (*file->link)
            continue;

        AUTO_CLOSE int fd = TRY(file_open(folder, file->path, O_WRONLY | O_CREAT | O_EXCL, error));
        if (ftruncate(fd, (off_t)file->size) < 0)
            return error_system(error, "cannot set the size of %s", file->path);
    }
    return 0;
}

int layout_write_piece(const struct layout *layout, const struct layout_piece *piece, int folder,
                       const struct buffer *content, struct error *error) {
    const char *path = layout->files[piece->file].path;
    AUTO_CLOSE int fd = TRY(file_open(folder, path, O_WRONLY, error));
    struct reader reader = {content->data, content->length, false};
    for (size_t i = 0; i < piece->run_count; i++) {
        const struct layout_run *run = &layout->runs[piece->first_run + i];
        const uint8_t *bytes = reader_take(&reader, run->length);
        if (!bytes)
            return error_set(error, ERROR_INTERNAL, "a chunk of %s is too short", path);
        TRY(file_write_at(fd, bytes, run->length, (off_t)run->offset, error));
    }
    return 0;
}

int layout_finish_files(const struct layout *layout, int folder, struct error *error) {
    for (size_t i = 0; i < layout->file_count; i++) {
        const struct layout_file *file = &layout->files[i];
        if ((*file->link ? symlinkat(file->link, folder, file->path)
                         : fchmodat(folder, file->path, file->mode, 0)) < 0)
            return error_system(error, "cannot finish %s", file->path);
    }
    return 0;
}
