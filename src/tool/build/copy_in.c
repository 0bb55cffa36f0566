#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "tool/build/files.h"

struct copy {
    const struct wire_build *job;
    const struct owner *owner;
    const char *scratch;
    struct placing placing;

    bool into_folder; /* a source that is a file goes inside the destination */
    bool is_new;      /* the destination was not there, and no folder has been copied to it yet */
    size_t sources;   /* met so far */
};

static void copy_clear(struct copy *copy) {
    placing_finish(&copy->placing);
}
DEFINE_AUTO_VALUE(struct copy, copy_clear)

static int make_destination(struct copy *copy, struct error *error) {
    AUTO_FREE char *real = NULL;
    TRY(root_resolve(copy->job->path, &real, error));
    copy->into_folder = true;
    return root_make_folder(real, copy->owner, NULL, error);
}

/* `inner` is a path below the destination, or NULL for the destination itself. A folder is merged
 * with the one that a link there leads to, so that copying bin/ to the root keeps /bin a link. */
static int locate(const struct copy *copy, const char *inner, bool is_folder, char **ret_real,
                  struct error *error) {
    AUTO_FREE char *clean = build_path_clean(inner ?: "");
    AUTO_FREE char *path = text_format("%s/%s", copy->job->path, clean);
    return is_folder || !inner ? root_resolve(path, ret_real, error)
                               : root_locate(path, ret_real, error);
}

static int place(struct copy *copy, const char *inner, const char *linked_inner,
                 struct archive_entry *entry, struct content content, struct error *error) {
    bool is_folder = archive_entry_filetype(entry) == AE_IFDIR;
    AUTO_FREE char *real = NULL;
    TRY(locate(copy, inner, is_folder, &real, error));
    TRY(root_make_parent(real, copy->owner, NULL, error));
    if (!is_folder && root_is_folder(real))
        return error_set(error, ERROR_INVALID, "a file cannot replace the folder /%.256s", real);

    if (archive_entry_hardlink(entry)) {
        AUTO_FREE char *target = NULL;
        TRY(locate(copy, linked_inner, false, &target, error));
        return placing_link(&copy->placing, real, target, error);
    }
    if (copy->owner) {
        archive_entry_set_uid(entry, copy->owner->uid);
        archive_entry_set_gid(entry, copy->owner->gid);
    }
    return placing_add(&copy->placing, real, entry, content, error);
}

/* Returns 0, having done nothing, if the file is not a tar. What it holds keeps its modes, and its
 * owners unless the job names one. */
static int unpack(struct copy *copy, int fd, struct error *error) {
    AUTO(archive_read_free) struct archive *tar = NULL;
    struct archive_entry *entry = NULL;
    if (tar_open(fd, &tar, NULL) < 0 || tar_next(tar, &entry, NULL) <= 0)
        return 0;

    TRY(make_destination(copy, error));
    do {
        AUTO_FREE char *name = build_path_clean(archive_entry_pathname(entry));
        if (*name)
            TRY(place(copy, name, archive_entry_hardlink(entry), entry,
                      (struct content){.archive = tar}, error));
    } while (TRY(tar_next(tar, &entry, error)));
    return 1;
}

/* Where a name in the archive of sources goes, in the form that locate() takes. */
static const char *inner_of(const struct copy *copy, const char *name) {
    const char *slash = strchr(name, '/');
    if (slash)
        return slash + 1;
    return copy->into_folder ? name : NULL;
}

static int add(struct copy *copy, const char *name, struct archive_entry *entry,
               struct content content, struct error *error) {
    if (!copy->job->keeps_owners) {
        archive_entry_set_uid(entry, 0);
        archive_entry_set_gid(entry, 0);
    }
    if (copy->job->mode != BUILD_OWN_MODE)
        archive_entry_set_perm(entry, (mode_t)copy->job->mode);

    AUTO_FREE char *linked = build_path_clean(archive_entry_hardlink(entry) ?: "");
    return place(copy, inner_of(copy, name), inner_of(copy, linked), entry, content, error);
}

/* A destination that is new takes after a stage's folder, or gets the mode that was asked for. */
static int add_folder(struct copy *copy, struct archive_entry *entry, struct error *error) {
    bool is_new = TAKE(copy->is_new, false);
    TRY(make_destination(copy, error));
    if (!is_new || (!copy->job->keeps_owners && copy->job->mode == BUILD_OWN_MODE))
        return 0;
    return add(copy, "/", entry, (struct content){.fd = -1}, error);
}

static int add_source(struct copy *copy, const char *name, struct archive_entry *entry,
                      struct content content, struct error *error) {
    mode_t type = archive_entry_filetype(entry);
    if (++copy->sources > 1 && !copy->into_folder)
        return error_set(error, ERROR_INVALID,
                         "there are several sources, so the destination must end with '/'");
    if (type == AE_IFDIR)
        return add_folder(copy, entry, error);

    /* Only trying tells whether it is a tar, and then it may have to be read again. */
    AUTO_CLOSE int kept = -1;
    if (copy->job->unpacks && type == AE_IFREG && !archive_entry_hardlink(entry)) {
        kept = TRY(file_open(AT_FDCWD, copy->scratch, O_RDWR | O_TMPFILE, error));
        TRY(placing_fill(&copy->placing, kept, content, archive_entry_size(entry), error));
        archive_entry_set_size(entry, lseek(kept, 0, SEEK_END));
        lseek(kept, 0, SEEK_SET);
        if (TRY(error_wrap(unpack(copy, kept, error), error, "unpacking %.256s", name)))
            return 0;
        content = (struct content){.fd = kept};
    }

    if (!*name && copy->into_folder)
        return error_set(error, ERROR_INVALID,
                         "the destination %.256s is a folder; add the file's name to it",
                         copy->job->path);
    return add(copy, name, entry, content, error);
}

static int add_entry(struct copy *copy, const char *name, struct archive_entry *entry,
                     struct archive *tar, struct error *error) {
    struct content content = {.archive = tar};
    return strchr(name, '/') ? add(copy, name, entry, content, error)
                             : add_source(copy, name, entry, content, error);
}

static int add_lone_file(struct copy *copy, int input, struct error *error) {
    AUTO(archive_entry_free) struct archive_entry *entry = archive_entry_new();
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_mtime(entry, time(NULL), 0);
    return add_source(copy, copy->job->name, entry, (struct content){.fd = input}, error);
}

/* Gives a name in the archive as it would be if `within` were at the top, or NULL if it is outside.
 */
static char *rebase(const char *within, const char *name) {
    AUTO_FREE char *clean = build_path_clean(name);
    if (!*within)
        return text_format("top%s%s", *clean ? "/" : "", clean);

    const char *rest = text_after(clean, within);
    return rest && (!*rest || *rest == '/') ? text_format("%s%s", basename(within), rest) : NULL;
}

/* The archive need not have the folders above an entry, `within` included. */
static int add_within(struct copy *copy, struct archive *tar, const char *path,
                      struct error *error) {
    AUTO_FREE char *within = build_path_clean(path);
    bool is_found = false;

    for (struct archive_entry *entry = NULL; TRY(tar_next(tar, &entry, error));) {
        AUTO_FREE char *name = rebase(within, archive_entry_pathname(entry));
        if (!name)
            continue;
        is_found = true;

        const char *target = archive_entry_hardlink(entry);
        AUTO_FREE char *linked = target ? rebase(within, target) : NULL;
        if (target && !linked)
            return error_set(error, ERROR_INVALID, "%.256s is a hard link out of %.256s",
                             archive_entry_pathname(entry), path);
        if (linked)
            archive_entry_copy_hardlink(entry, linked);
        TRY(add_entry(copy, name, entry, tar, error));
    }
    return is_found ? 0 : error_set(error, ERROR_NOT_FOUND, "the archive has no %.256s", path);
}

int copy_in(int input, const struct wire_build *job, const struct owner *owner, const char *scratch,
            struct error *error) {
    AUTO(copy_clear) struct copy copy = {.job = job, .owner = owner, .scratch = scratch};
    AUTO_FREE char *destination = NULL;
    TRY(root_resolve(job->path, &destination, error));
    copy.is_new = !root_is_folder(destination);
    copy.into_folder = !*basename(job->path) || !copy.is_new;
    if (job->is_file)
        return add_lone_file(&copy, input, error);

    AUTO(archive_read_free) struct archive *tar = NULL;
    TRY(tar_open(input, &tar, error));
    if (job->arguments.count > 0)
        return add_within(&copy, tar, job->arguments.items[0], error);

    for (struct archive_entry *entry = NULL; TRY(tar_next(tar, &entry, error));) {
        AUTO_FREE char *name = build_path_clean(archive_entry_pathname(entry));
        TRY(add_entry(&copy, name, entry, tar, error));
    }
    return 0;
}
