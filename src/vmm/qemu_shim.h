/* What QEMU's command line and berth-qemu-shim.so agree on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define QEMU_SHIM "berth-qemu-shim.so"

/* This, followed by the number of a descriptor, opens that descriptor. */
#define QEMU_HANDED_PATH "/handed/"

/* Variables that hold the numbers of two descriptors: saved pages, and an array of struct shim_run.
 * If they are set, the shim lays those runs over the handed file when QEMU maps it, or exits. */
#define QEMU_PAGES_VARIABLE "BERTH_PAGES_FD"
#define QEMU_RUNS_VARIABLE "BERTH_RUNS_FD"

/* Within the shim: whether QEMU has mapped that file yet. */
extern bool shim_has_guest_memory __attribute__((visibility("hidden")));

struct shim_run {
    uint64_t offset; /* in guest memory */
    uint64_t length;
    uint64_t packed_at; /* in the saved pages */
    uint64_t mapped;    /* if 0, it is copied instead */
};
