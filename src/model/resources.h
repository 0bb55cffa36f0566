/* The size of a sandbox. */
#pragma once

#include "base/error.h"

/* In a request, 0 stands for a value that was not given. */
struct resources {
    uint32_t vcpu;
    uint32_t memory_mib;
    uint32_t disk_mib;
};

/* Sets the member called `name`, if `value` is in its range; ERROR_INVALID otherwise. */
int resources_set(struct resources *resources, const char *name, int64_t value,
                  struct error *error);

struct resources resources_with_defaults(struct resources requested);
