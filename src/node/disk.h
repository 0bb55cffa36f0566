/* A sandbox's writable disk. It is made empty here; from then on only its guest reads it. */
#pragma once

#include "base/error.h"

/* Makes a sparse file with an empty ext4 in it. It appears whole or not at all, and is not flushed.
 */
int disk_make(const char *path, uint32_t size_mib, struct error *error);

/* The path of mke2fs, or an error that names its package. */
int disk_find_formatter(char **ret_path, struct error *error);
