#include "vmm/qemu_layer.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "vmm/pages.h"

static int compare_by_merit(const void *a, const void *b) {
    const struct shim_run *first = a;
    const struct shim_run *second = b;
    uint64_t first_saves = first->mapped ? first->length : 0;
    uint64_t second_saves = second->mapped ? second->length : 0;
    return (first_saves < second_saves) - (first_saves > second_saves);
}

struct shim_run *layer_plan(const struct page_set *set, size_t host_page, size_t *ret_count) {
    size_t room = 1;
    for (struct page_run run = {0}; page_set_next(set, &run);)
        room++;

    struct shim_run *runs = NEW_ARRAY(struct shim_run, room);
    size_t count = 0;
    for (struct page_run run = {0}; page_set_next(set, &run);) {
        uint64_t head = run.offset == 0 ? MIN(run.length, host_page) : 0;
        if (head > 0)
            runs[count++] = (struct shim_run){.length = head};

        /* Only what was saved on a host with smaller pages can be out of line. */
        bool in_line = ((run.offset | run.length | run.packed_at) & (host_page - 1)) == 0;
        if (head < run.length)
            runs[count++] = (struct shim_run){run.offset + head, run.length - head,
                                              run.packed_at + head, in_line};
    }

    if (count > LAYER_MAPPINGS_MAX)
        qsort(runs, count, sizeof *runs, compare_by_merit);
    for (size_t i = LAYER_MAPPINGS_MAX; i < count; i++)
        runs[i].mapped = false;
    *ret_count = count;
    return runs;
}

int layer_hand_over(struct jail *jail, int saved, uint64_t memory_bytes, int vm_folder,
                    struct error *error) {
    AUTO(page_set_clear) struct page_set set = page_set_new(memory_bytes);
    int pages = jail_add_fd(jail, TRY(pages_open(saved, &set, error)));
    text_list_add_format(&jail->environment, QEMU_PAGES_VARIABLE "=%d", pages);
    TRY(page_set_store(&set, vm_folder, error));

    size_t count = 0;
    AUTO_FREE struct shim_run *runs = layer_plan(&set, (size_t)sysconf(_SC_PAGESIZE), &count);
    AUTO_CLOSE int ours = memfd_create("runs", MFD_CLOEXEC);
    int theirs = ours < 0 ? -1 : fcntl(ours, F_DUPFD_CLOEXEC, 0);
    if (theirs < 0)
        return error_system(error, "cannot make a file in memory");
    text_list_add_format(&jail->environment, QEMU_RUNS_VARIABLE "=%d", jail_add_fd(jail, theirs));
    TRY(file_write_at(ours, runs, count * sizeof *runs, 0, error));
    return TAKE_FD(ours);
}

/* The two descriptors share one position, which the shim leaves at the end. */
int layer_confirm(int runs, struct error *error) {
    struct stat status;
    if (fstat(runs, &status) < 0 || lseek(runs, 0, SEEK_CUR) != status.st_size)
        return error_set(error, ERROR_UNSUPPORTED,
                         "this QEMU maps its memory in a way that " QEMU_SHIM " does not know");
    return 0;
}
