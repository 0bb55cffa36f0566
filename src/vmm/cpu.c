#include "vmm/cpu.h"

#include <linux/kvm.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "vmm/architecture.h"

DEFINE_AUTO_POINTER(FILE, fclose)

/* The first processor's value for `key`, or NULL. */
static char *read_cpuinfo(const char *key) {
    AUTO(fclose) FILE *file = fopen("/proc/cpuinfo", "re");
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    while (file && getline(&line, &size, file) > 0) {
        char *value = line;
        if (text_equal(text_trim(strsep(&value, ":")), key) && value)
            return text_duplicate(text_trim(value));
    }
    return NULL;
}

int cpu_identity(char ret_identity[CPU_IDENTITY_SIZE], struct error *error) {
    AUTO(buffer_clear) struct buffer identity = BUFFER_WITH_LIMIT(CPU_IDENTITY_SIZE - 1);
    for (const char *const *key = architecture_of_host()->cpu_identity; *key; key++) {
        AUTO_FREE char *value = read_cpuinfo(*key);
        if (!value)
            return error_set(error, ERROR_UNSUPPORTED, "/proc/cpuinfo has no \"%s\"", *key);
        buffer_append_format(&identity, "%s%s", identity.length > 0 ? "/" : "", value);
    }

    text_copy(ret_identity, CPU_IDENTITY_SIZE, buffer_text(&identity));
    text_make_printable(ret_identity);
    return 0;
}

static bool has_one_of(const char *const *wanted) {
    AUTO_FREE char *flags = read_cpuinfo("flags");
    char *rest = flags;
    for (const char *flag; (flag = strsep(&rest, " "));)
        for (const char *const *name = wanted; *name; name++)
            if (text_equal(flag, *name))
                return true;
    return false;
}

int cpu_check_kvm(struct error *error) {
    const char *const *flags = architecture_of_host()->kvm_cpu_flags;
    if (*flags && !has_one_of(flags))
        return error_set(error, ERROR_UNSUPPORTED,
                         "the CPU has no vmx or svm flag; turn virtualisation on in the firmware, "
                         "or nested virtualisation if this host is itself a VM");

    AUTO_CLOSE int kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);
    if (kvm < 0)
        return error_set(error, ERROR_UNSUPPORTED, "%s",
                         errno == ENOENT ? "there is no /dev/kvm; load the kvm module, or pass the "
                                           "device into the container"
                                         : "/dev/kvm cannot be opened; join the group \"kvm\"");

    AUTO_CLOSE int vm = TEMP_FAILURE_RETRY(ioctl(kvm, KVM_CREATE_VM, 0));
    if (vm < 0)
        return error_system(error, "KVM cannot make a VM; another hypervisor may hold the CPU");
    return 0;
}

#ifdef __x86_64__
struct sample {
    uint64_t ticks;
    uint64_t nanoseconds;
};

/* The tightest of a few readings, since being descheduled in one would skew a guest's clock. */
static struct sample take_sample(void) {
    struct sample best = {0};
    uint64_t best_spread = UINT64_MAX;
    for (int i = 0; i < 16; i++) {
        struct timespec now;
        uint64_t before = __builtin_ia32_rdtsc();
        clock_gettime(CLOCK_MONOTONIC, &now);
        uint64_t spread = __builtin_ia32_rdtsc() - before;
        if (spread < best_spread) {
            best_spread = spread;
            best = (struct sample){before + spread / 2, now.tv_sec * 1000000000 + now.tv_nsec};
        }
    }
    return best;
}

uint64_t cpu_emulated_tsc_rate(void) {
    struct sample first = take_sample();
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    struct sample last = take_sample();
    return (last.ticks - first.ticks) * 1000000 / MAX(last.nanoseconds - first.nanoseconds, 1);
}
#else
/* Elsewhere the emulator counts nanoseconds. */
uint64_t cpu_emulated_tsc_rate(void) {
    return 1000000;
}
#endif
