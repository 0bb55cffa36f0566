/* Part of the shim: it keeps QEMU from filling memory with zeros that nothing reads. QEMU has no
 * option for either case, and works the same if it does not call these. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ROM_SIZE_MAX (4 << 20)
#define EMPTY_TREE_SIZE 4096

/* QEMU asks for huge pages for every block, so 1 KiB of ACPI tables would take 2 MiB. */
int madvise(void *addr, size_t len, int advice) {
    if (advice == MADV_HUGEPAGE && len <= ROM_SIZE_MAX)
        return 0;
    return (int)syscall(SYS_madvise, addr, len, advice);
}

/* libfdt clears all of the 1 MiB that QEMU has just got zeroed. QEMU only makes an empty tree here,
 * and then reopens it at the full size. */
int fdt_create(void *buffer, int size);
int fdt_create(void *buffer, int size) {
    __typeof__(&fdt_create) create = (__typeof__(&fdt_create))dlsym(RTLD_NEXT, "fdt_create");
    return create(buffer, size < EMPTY_TREE_SIZE ? size : EMPTY_TREE_SIZE);
}
