/* Numbers from the kernel's files of "name value" lines, such as /proc/meminfo and memory.stat. */
#pragma once

#include "base/error.h"

/* The number on the line whose first word is `name`; with `name` NULL, the file's first number. */
int counter_read(int directory, const char *path, const char *name, uint64_t *ret_value,
                 struct error *error);
