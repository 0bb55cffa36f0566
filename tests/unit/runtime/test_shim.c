/* A layer from end to end, with this process in QEMU's place: laid by the shim, and saved again. */
#include <dlfcn.h>
#include <sys/mman.h>

#include "base/file.h"
#include "rig.h"
#include "vmm/helpers.h"
#include "vmm/pages.h"
#include "vmm/qemu_layer.h"

#define PAGE ((size_t)sysconf(_SC_PAGESIZE))
#define PAGE_COUNT (4 * (size_t)LAYER_MAPPINGS_MAX)
#define SIZE (PAGE_COUNT * PAGE)

static int make_folder(const char *name) {
    return MUST(directory_make(AT_FDCWD, rig_path_of(name), 0700, &error));
}

/* Each saved page starts with its own number, plus one. */
static int save_every(size_t step) {
    AUTO_CLOSE int saved = make_folder("saved");
    AUTO_CLOSE int packed = MUST(file_open(saved, "pages", O_WRONLY | O_CREAT, &error));
    AUTO(page_set_clear) struct page_set set = page_set_new(SIZE);
    for (size_t page = 0; page < PAGE_COUNT; page += step) {
        page_set_add(&set, page * PAGE, PAGE);
        MUST(file_write_at(packed, &(size_t){page + 1}, sizeof page, (off_t)(page / step * PAGE),
                           &error));
    }
    assert_int_equal(ftruncate(packed, (off_t)(SIZE / step)), 0);
    MUST(page_set_store(&set, saved, &error));
    return TAKE_FD(saved);
}

static void hand_to_shim(const char *variable, int *fd) {
    AUTO_FREE char *number = text_format("%d", TAKE_FD(*fd));
    assert_int_equal(setenv(variable, number, true), 0);
}

static char *map_as_qemu_does(int saved, int vm_folder) {
    AUTO(jail_clear) struct jail jail = {0};
    AUTO_CLOSE int layer = MUST(layer_hand_over(&jail, saved, SIZE, vm_folder, &error));
    assert_int_equal(layer_confirm(layer, NULL), -ERROR_UNSUPPORTED);
    hand_to_shim(QEMU_PAGES_VARIABLE, &jail.fds[0]);
    hand_to_shim(QEMU_RUNS_VARIABLE, &jail.fds[1]);

    AUTO_FREE char *library = NULL;
    MUST(helper_find(QEMU_SHIM, &library, &error));
    void *shim = dlopen(library, RTLD_NOW);
    assert_non_null(shim);
    __typeof__(open) *shim_open = (__typeof__(open) *)dlsym(shim, "open64");
    __typeof__(mmap) *shim_mmap = (__typeof__(mmap) *)dlsym(shim, "mmap64");

    AUTO_CLOSE int base = MUST(memory_file_create(vm_folder, MEMORY_FILE, SIZE, &error));
    AUTO_FREE char *path = text_format(QEMU_HANDED_PATH "%d", base);
    AUTO_CLOSE int fd = shim_open(path, O_RDWR);
    char *memory = shim_mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    assert_ptr_not_equal(memory, MAP_FAILED);
    MUST(layer_confirm(layer, &error));
    return memory;
}

static size_t *word_of(char *memory, size_t page) {
    return (size_t *)(void *)(memory + page * PAGE);
}

static void lay_write_and_save(size_t step) {
    AUTO_CLOSE int saved = save_every(step);
    AUTO_CLOSE int vm_folder = make_folder("folder");
    char *memory = map_as_qemu_does(saved, vm_folder);
    MUST(file_remove_tree(AT_FDCWD, rig_path_of("saved"), &error));
    for (size_t page = 0; page < PAGE_COUNT; page++)
        assert_int_equal(*word_of(memory, page), page % step == 0 ? page + 1 : 0);

    /* Far more runs than one scan of the kernel's reports. */
    size_t written = 0;
    for (size_t page = 0; page < PAGE_COUNT; page++) {
        if (page % 7 == 0)
            *word_of(memory, page) = SIZE_MAX - page;
        written += page % 7 == 0 || page % step == 0;
    }

    struct process self;
    AUTO_CLOSE int again = make_folder("again");
    MUST(process_identify(getpid(), &self, &error));
    MUST(pages_save_from_process(&self, vm_folder, SIZE, again, &error));
    AUTO_CLOSE int packed = MUST(file_open(again, "pages", O_RDONLY, &error));
    assert_int_equal(lseek(packed, 0, SEEK_END), written * PAGE);

    AUTO_CLOSE int flat = MUST(memory_file_create(again, "flat", SIZE, &error));
    MUST(pages_apply_to_file(again, SIZE, flat, &error));
    char *copy = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, flat, 0);
    assert_int_equal(memcmp(copy, memory, SIZE), 0);
    munmap(copy, SIZE);
    munmap(memory, SIZE);
}

TEST(a_layer_with_more_runs_than_can_be_mapped_is_whole) {
    lay_write_and_save(2);
}

TEST(a_layer_that_hides_all_of_the_base_can_be_saved_again) {
    lay_write_and_save(1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIGGED(a_layer_with_more_runs_than_can_be_mapped_is_whole),
        RIGGED(a_layer_that_hides_all_of_the_base_can_be_saved_again),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
