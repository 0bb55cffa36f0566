#include "vmm/architecture.h"

#include "base/text.h"

static const struct architecture architectures[] = {
    {
        .name = "x86_64",
        .debian = "amd64",
        .console = "ttyS0",
        /* Some clouds offer a /dev/kvm without either, which cannot run a stock kernel. */
        .kvm_cpu_flags = {"vmx", "svm"},
        .cpu_identity = {"model name", "cpu family", "model", "stepping"},
        .qemu_package = "qemu-system-x86",
        .qemu_machine_kvm = "microvm",
        .qemu_machine_emulated = "microvm",
        .qemu_cpu_emulated = "max,la57=off",
        .qemu_firmware = {"bios-microvm.bin", "pvh.bin", "linuxboot_dma.bin", "kvmvapic.bin"},
        .emulated_kernel_arguments = "tsc=reliable no_timer_check mitigations=off",
        .emulated_clock_is_tsc = true,
    },
    {
        .name = "aarch64",
        .debian = "arm64",
        .console = "ttyAMA0",
        .cpu_identity = {"CPU implementer", "CPU part", "CPU variant"},
        .qemu_package = "qemu-system-arm",
        .qemu_machine_kvm = "virt,gic-version=host",
        .qemu_machine_emulated = "virt,gic-version=3",
        .qemu_cpu_emulated = "neoverse-n1",
        .emulated_kernel_arguments = "mitigations=off",
    },
};

const struct architecture *architecture_find(const char *name) {
    for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
        if (text_equal(architectures[i].name, name))
            return &architectures[i];
    return NULL;
}

const struct architecture *architecture_of_host(void) {
#if defined(__x86_64__)
    return &architectures[0];
#elif defined(__aarch64__)
    return &architectures[1];
#else
#error "Berth runs on x86-64 and arm64"
#endif
}
