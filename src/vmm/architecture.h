/* Everything that differs between x86-64 and arm64. A guest has its host's architecture. */
#pragma once

#include "base/macros.h"

struct architecture {
    const char *name;             /* as uname and QEMU spell it */
    const char *debian;           /* as dpkg does */
    const char *kvm_cpu_flags[3]; /* KVM needs one of these, if any is listed */
    const char *cpu_identity[5];  /* the lines of /proc/cpuinfo that tell CPU models apart */

    const char *firecracker_kernel_arguments;

    const char *qemu_package;
    const char *qemu_console;
    const char *qemu_machine_kvm;
    const char *qemu_machine_emulated;
    const char *qemu_cpu_emulated;
    const char *qemu_firmware[5];
    bool qemu_reverses_devices; /* the guest finds the last on the command line first */
    const char *emulated_kernel_arguments;
    bool emulated_clock_is_tsc; /* the kernel must then be told its rate */
};

const struct architecture *architecture_of_host(void);

/* NULL if there is none of that name. */
const struct architecture *architecture_find(const char *name);
