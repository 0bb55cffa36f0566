/* Files and folders. A `path` is relative to `directory`, which may be AT_FDCWD. Every descriptor
 * is opened close-on-exec. */
#pragma once

#include <fcntl.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text_list.h"

/* Each returns a descriptor. A file that is created has mode 0600. */
int file_open(int directory, const char *path, int flags, struct error *error);
int directory_open(int directory, const char *path, struct error *error);

/* Opens a folder, first making it and its parents durably if they are missing. */
int directory_make(int directory, const char *path, mode_t mode, struct error *error);

/* The names in a folder, without "." and "..". */
int directory_list(int directory, const char *path, struct text_list *ret_names,
                   struct error *error);

bool file_exists(int directory, const char *path);

/* Makes an empty file, unless there is one. */
int file_touch(int directory, const char *path, struct error *error);

/* Appends the whole file; ERROR_TOO_LARGE if it passes the buffer's limit. */
int file_read(int directory, const char *path, struct buffer *buffer, struct error *error);

/* One write to a file that exists, as /proc and /sys want it. */
int file_write_setting(int directory, const char *path, const char *text, struct error *error);

enum file_durability {
    FILE_VOLATILE,
    FILE_DURABLE
};

/* Readers see the old content or the new, never a part. `name` has no slash. */
int file_replace(int directory, const char *name, const void *bytes, size_t length, mode_t mode,
                 enum file_durability durability, struct error *error);

/* Both are for descriptors that block. The second copies until the end, or `most` bytes. */
int file_write_all(int fd, const void *bytes, size_t length, struct error *error);
int file_pour(int from, int to, uint64_t most, struct error *error);

int file_write_at(int fd, const void *bytes, size_t length, off_t offset, struct error *error);
int file_read_at(int fd, void *ret_bytes, size_t length, off_t offset, struct error *error);

/* Puts a file or a folder's entries on stable storage. */
int file_sync(int directory, const char *path, struct error *error);

/* Renames within `directory`, durably. */
int file_rename(int directory, const char *from, const char *to, struct error *error);

/* Finds the next range that is not a hole, at or after *start. Returns 0 when there is none. */
int file_next_extent(int fd, off_t *start, off_t *ret_end, struct error *error);

/* Both copy content and holes, by reflink where the filesystem has it: into an open file that holds
 * no data, or into a new one. */
int file_copy_content(int from, int to, struct error *error);
int file_copy(int from_directory, const char *from, int to_directory, const char *to,
              struct error *error);

/* Removes a file or a tree, if it exists. Follows no link and enters no other mount. */
int file_remove_tree(int directory, const char *path, struct error *error);
