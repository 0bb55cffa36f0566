/* A sandbox's load at this moment, as its guest reports it. */
#pragma once

#include "control/control.h"

struct sandbox_usage {
    uint32_t vcpu;
    double cpu_share; /* from 0 to 1: what its commands use of all its CPUs */

    /* In bytes. */
    uint64_t memory_total;
    uint64_t memory_used;
    uint64_t memory_cached;
    uint64_t disk_total;
    uint64_t disk_used;
};

/* As control_get_stats(), but it watches the CPUs for a tenth of a second. ERROR_UNSUPPORTED if the
 * sandbox's agent is too old. */
int control_measure_usage(struct control *control, const struct sandbox_id *id,
                          struct sandbox_usage *ret_usage, struct error *error);
