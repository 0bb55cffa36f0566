#include "node/images.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "vmm/helpers.h"

#define SEED_USER "user"
#define INITRAMFS_MAX (64 * MIB)

enum {
    KERNEL_IMAGE,
    KERNEL_MODULES,
    KERNEL_BOOT_MODULES,
    KERNEL_RELEASE
};

static const struct stock kernel_stock = {
    "kernel", "the guest kernel", {"kernel", "modules.ext4", "boot-modules.cpio", "release"}};
static const struct stock seed_stock = {"seed", "the seed template", {"root.ext4"}};

static void pad_to_word(struct buffer *archive) {
    buffer_append(archive, "\0\0\0", -archive->length % 4);
}

/* The "newc" format: thirteen hex fields, of which only the mode, links and two sizes matter. */
static void append_cpio_entry(struct buffer *archive, const char *name, unsigned mode,
                              const struct buffer *content) {
    pad_to_word(archive);
    buffer_append_format(archive, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x", 0, mode, 0, 1,
                         0, content->length, 0, strlen(name) + 1, 0);
    buffer_append(archive, name, strlen(name) + 1);
    pad_to_word(archive);
    buffer_append(archive, content->data, content->length);
}

static int append_program(struct buffer *archive, const char *name, const char *path,
                          struct error *error) {
    AUTO(buffer_clear) struct buffer program = BUFFER_WITH_LIMIT(archive->limit);
    TRY(file_read(AT_FDCWD, path, &program, error));
    append_cpio_entry(archive, name, S_IFREG | 0755, &program);
    return 0;
}

int initramfs_assemble(const char *modules_archive, const char *agent, const char *tool,
                       struct buffer *initramfs, struct error *error) {
    TRY(file_read(AT_FDCWD, modules_archive, initramfs, error));
    TRY(append_program(initramfs, "init", agent, error));
    if (tool)
        TRY(append_program(initramfs, "tool", tool, error));

    append_cpio_entry(initramfs, "TRAILER!!!", 0, &(struct buffer){0});
    return initramfs->failed ? error_set(error, ERROR_TOO_LARGE, "the initramfs is too large") : 0;
}

static int provide_kernel(const struct node_settings *settings, const struct blobs *blobs,
                          int cancel_fd, struct guest_kernel *ret_kernel, struct error *error) {
    struct digest files[STOCK_FILES_MAX];
    TRY(stock_provide(&kernel_stock, settings, blobs, cancel_fd, files, error));
    ret_kernel->image = files[KERNEL_IMAGE];
    ret_kernel->modules = files[KERNEL_MODULES];

    AUTO(buffer_clear) struct buffer release = BUFFER_WITH_LIMIT(KERNEL_RELEASE_SIZE - 1);
    TRY(file_read(blobs->folder, files[KERNEL_RELEASE].text, &release, error));
    text_copy(ret_kernel->release, strcspn(buffer_text(&release), "\n") + 1, buffer_text(&release));

    AUTO_FREE char *agent = NULL;
    AUTO_FREE char *tool = NULL;
    AUTO_FREE char *modules = blob_path(blobs, &files[KERNEL_BOOT_MODULES]);
    AUTO(buffer_clear) struct buffer initramfs = BUFFER_WITH_LIMIT(INITRAMFS_MAX);
    TRY(helper_find("berth-agent", &agent, error));
    TRY(helper_find("berth-guest-tool", &tool, error));
    TRY(initramfs_assemble(modules, agent, tool, &initramfs, error));
    return blob_add(blobs, initramfs.data, initramfs.length, &ret_kernel->initramfs, error);
}

int images_provide(const struct node_settings *settings, const struct blobs *blobs, int cancel_fd,
                   struct images *ret_images, struct error *error) {
    TRY(provide_kernel(settings, blobs, cancel_fd, &ret_images->kernel, error));

    struct digest files[STOCK_FILES_MAX];
    TRY(stock_provide(&seed_stock, settings, blobs, cancel_fd, files, error));
    ret_images->seed = (struct template_release){files[0], SEED_USER};
    return 0;
}

int images_are_built(const struct node_settings *settings, struct error *error) {
    return TRY(stock_is_built(&kernel_stock, settings, error)) &&
           TRY(stock_is_built(&seed_stock, settings, error));
}
