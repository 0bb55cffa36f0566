/* A sandbox's writable disk. It is made empty here; from then on only its guest reads it. */
#pragma once

#include "base/error.h"

/* Makes a sparse file with an empty ext4 in it. It appears whole or not at all, and is not flushed.
 */
int disk_make(const char *path, uint32_t size_mib, struct error *error);

#define ROOT_DISK_MIB 32

/* The same for the start of a template's disk: it has no journal, and a builder can grow it. */
int disk_make_root(const char *path, struct error *error);

/* The path of mke2fs, or an error that names its package. */
int disk_find_formatter(char **ret_path, struct error *error);
