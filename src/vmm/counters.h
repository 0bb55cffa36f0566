/* The kernel's tables of named numbers, such as /proc/meminfo and a cgroup's memory.stat. */
#pragma once

#include <stdint.h>

/* Adds up the numbers on the lines of `folder`/`file` that start with one of `labels`, which end
 * with a NULL. What is missing counts as 0. */
uint64_t counters_sum(const char *folder, const char *file, const char *const *labels);

#define COUNTERS_SUM(folder, file, ...) \
    counters_sum(folder, file, (const char *const[]){__VA_ARGS__, NULL})
