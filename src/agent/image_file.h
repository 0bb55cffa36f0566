/* Files such as /etc/passwd, which the agent needs but the image and the workload control. Any of
 * them may be missing, enormous, or a FIFO that would block the loop. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define IMAGE_FILE_SIZE_MAX (4 * MIB)

/* Opens a regular file of at most that size, and refuses anything else without waiting. With
 * O_CREAT, a new file has mode 0644. */
int image_file_open(const char *path, int flags, size_t *ret_size, struct error *error);

/* Appends the first `size` bytes. */
int image_file_read(int fd, size_t size, struct buffer *target, struct error *error);

/* With its parents. Unlike directory_make(), it does not wait for the disk. */
int image_folder_make(int directory, const char *path, struct error *error);
