/* Part of the shim: it keeps QEMU from filling memory with zeros that nothing reads. QEMU has no
 * option for these cases, and works the same if it does not call these. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "vmm/qemu_shim.h"

#define ROM_SIZE_MAX (4 << 20)
#define EMPTY_TREE_SIZE 4096

/* A lightly used guest's translations end between these, and would leave a huge page half empty. */
#define SMALL_PAGES_FROM (16 << 20)
#define SMALL_PAGES_TO (24 << 20)

/* QEMU asks for huge pages for every block, so 1 KiB of ACPI tables would take 2 MiB. The only
 * large block that comes before the guest's memory is the emulator's cache of translations. */
int madvise(void *addr, size_t len, int advice) {
    if (advice == MADV_HUGEPAGE && len <= ROM_SIZE_MAX)
        return 0;

    int result = (int)syscall(SYS_madvise, addr, len, advice);
    if (result == 0 && advice == MADV_HUGEPAGE && !shim_has_guest_memory && len > SMALL_PAGES_TO)
        syscall(SYS_madvise, (char *)addr + SMALL_PAGES_FROM,
                (size_t)(SMALL_PAGES_TO - SMALL_PAGES_FROM), MADV_NOHUGEPAGE);
    return result;
}

/* libfdt clears all of the 1 MiB that QEMU has just got zeroed. QEMU only makes an empty tree here,
 * and then reopens it at the full size. */
int fdt_create(void *buffer, int size);
int fdt_create(void *buffer, int size) {
    __typeof__(&fdt_create) create = (__typeof__(&fdt_create))dlsym(RTLD_NEXT, "fdt_create");
    return create(buffer, size < EMPTY_TREE_SIZE ? size : EMPTY_TREE_SIZE);
}
