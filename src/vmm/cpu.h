/* What the host's processor is, and whether it can run KVM. */
#pragma once

#include "base/error.h"

#define CPU_IDENTITY_SIZE 160

/* A snapshot holds one CPU model's registers and clock rate, so it is restored only on its like. */
int cpu_identity(char ret_identity[CPU_IDENTITY_SIZE], struct error *error);

/* Says why KVM cannot work, and how to mend that. Only a booted guest proves that it does. */
int cpu_check_kvm(struct error *error);

/* The rate, in kHz, of the counter from which QEMU's emulator makes a guest's TSC. */
uint64_t cpu_emulated_tsc_rate(void);
