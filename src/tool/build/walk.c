#include <linux/limits.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/text.h"
#include "tool/build/entries.h"

DEFINE_AUTO_POINTER(struct archive_entry_linkresolver, archive_entry_linkresolver_free)

struct walk {
    entry_visitor *visit;
    void *context;
    struct archive_entry_linkresolver *links;
};

static int read_attributes(const char *path, struct archive_entry *entry, struct error *error) {
    static char names[XATTR_LIST_MAX];
    static char value[XATTR_SIZE_MAX];

    /* Asked for no bytes, the kernel need not allocate any, and most files have none. */
    ssize_t length = llistxattr(path, NULL, 0);
    if (length > 0)
        length = llistxattr(path, names, sizeof names);

    for (const char *name = names; name < names + MAX(length, 0); name += strlen(name) + 1) {
        ssize_t size = lgetxattr(path, name, value, sizeof value);
        if (size < 0)
            return error_system(error, "cannot read an attribute of %.256s", path);
        archive_entry_xattr_add_entry(entry, name, value, (size_t)size);
    }
    return 0;
}

static int visit_file(const struct walk *walk, const FTSENT *file, const char *name,
                      struct error *error) {
    mode_t mode = file->fts_statp->st_mode;
    AUTO(archive_entry_free) struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_stat(entry, file->fts_statp);
    archive_entry_copy_pathname(entry, name);
    TRY(read_attributes(file->fts_path, entry, error));

    if (S_ISLNK(mode)) {
        char target[PATH_MAX] = "";
        if (readlink(file->fts_path, target, sizeof target - 1) < 0)
            return error_system(error, "cannot read the link %.256s", file->fts_path);
        archive_entry_copy_symlink(entry, target);
    }

    struct archive_entry *same = entry;
    struct archive_entry *spare = NULL;
    archive_entry_linkify(walk->links, &same, &spare);

    AUTO_CLOSE int fd = -1;
    if (S_ISREG(mode) && !archive_entry_hardlink(entry))
        fd = TRY(file_open(AT_FDCWD, file->fts_path, O_RDONLY, error));
    return walk->visit(walk->context, entry, (struct content){.fd = fd}, error);
}

int entries_walk(const char *top, const char *name, entry_visitor *visit, void *context,
                 struct error *error) {
    AUTO(archive_entry_linkresolver_free) struct archive_entry_linkresolver *links =
        archive_entry_linkresolver_new();
    archive_entry_linkresolver_set_strategy(links, ARCHIVE_FORMAT_TAR_PAX_INTERCHANGE);
    struct walk walk = {visit, context, links};

    /* A link that leads nowhere stands for itself. */
    AUTO_FREE char *start = realpath(top, NULL) ?: text_duplicate(top);
    AUTO(fts_close) FTS *tree = fts_open((char *[]){start, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return error_system(error, "cannot read %.256s", top);

    size_t prefix = text_equal(start, "/") ? 0 : strlen(start);
    for (const FTSENT *file; (file = fts_read(tree));) {
        errno = file->fts_errno;
        if (file->fts_info == FTS_NS || file->fts_info == FTS_DNR || file->fts_info == FTS_ERR)
            return error_system(error, "cannot read %.256s", file->fts_path);
        if (file->fts_info == FTS_DP || S_ISSOCK(file->fts_statp->st_mode))
            continue;

        AUTO_FREE char *own = text_format("%s%s", name, file->fts_path + prefix);
        TRY(visit_file(&walk, file, own, error));
    }
    return errno ? error_system(error, "cannot read %.256s", top) : 0;
}
