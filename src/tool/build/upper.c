/* Reading the upper folder of an overlay, in which
 *
 *     a device 0:0                 says that the file below was removed;
 *     a folder marked "opaque"     hides the one below;
 *     a folder with a "redirect"   was renamed, and the one below is still at its old place.
 *
 * The old places may be removed or reused by the time that the new ones are reached. So renamed
 * folders are first all moved aside. */
#include <limits.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "tool/build/files.h"

#define OPAQUE_MARK "trusted.overlay.opaque"
#define REDIRECT_MARK "trusted.overlay.redirect"
#define ASIDE_PREFIX ".berth-renamed-"

struct merge {
    const char *upper;
    struct placing placing;

    /* Of the renamed folders. The index of each is in its name while it is aside. */
    struct text_list new_paths;
    struct text_list old_paths;
};

static void merge_clear(struct merge *merge) {
    placing_finish(&merge->placing);
    text_list_clear(&merge->new_paths);
    text_list_clear(&merge->old_paths);
}
DEFINE_AUTO_VALUE(struct merge, merge_clear)

static bool read_mark(const char *path, const char *name, char ret_value[PATH_MAX]) {
    ssize_t length = lgetxattr(path, name, ret_value, PATH_MAX - 1);
    ret_value[MAX(length, 0)] = '\0';
    return length > 0;
}

/* Where a folder is below, going by the renamed ones above it, which were met before. */
static char *old_path_of(const struct merge *merge, const char *path) {
    for (size_t i = merge->new_paths.count; i-- > 0;) {
        const char *rest = text_after(path, merge->new_paths.items[i]);
        if (rest && *rest == '/')
            return text_format("%s%s", merge->old_paths.items[i], rest);
    }
    return text_duplicate(path);
}

static int find_renamed(struct merge *merge, struct error *error) {
    char *tops[] = {(char *)merge->upper, NULL};
    AUTO(fts_close) FTS *tree = fts_open(tops, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!tree)
        return error_system(error, "cannot read %s", merge->upper);

    for (const FTSENT *file; (file = fts_read(tree));) {
        char redirect[PATH_MAX];
        if (file->fts_info != FTS_D || file->fts_level == 0 ||
            !read_mark(file->fts_path, REDIRECT_MARK, redirect))
            continue;

        /* One without a slash is the old name in the same folder. */
        const char *path = file->fts_path + strlen(merge->upper) + 1;
        AUTO_FREE char *below = old_path_of(merge, path);
        AUTO_FREE char *beside = text_format("%s/../%s", below, redirect);
        AUTO_FREE char *old = build_path_clean(*redirect == '/' ? redirect : beside);
        text_list_add(&merge->new_paths, path);
        text_list_add(&merge->old_paths, old);
    }
    return 0;
}

static int compare_longest_first(const void *a, const void *b, void *paths) {
    char *const *items = paths;
    return (int)strlen(items[*(const size_t *)b]) - (int)strlen(items[*(const size_t *)a]);
}

static int move(const struct merge *merge, const char *from, const char *to, struct error *error) {
    if (merge->placing.make_room)
        TRY(merge->placing.make_room(error));
    if (root_is_folder(from) && rename(from, to) < 0)
        return error_system(error, "cannot move /%.256s", from);
    return 0;
}

/* One that is inside another has to leave before that does. */
static int move_aside(const struct merge *merge, struct error *error) {
    size_t count = merge->old_paths.count;
    AUTO_FREE size_t *order = NEW_ARRAY(size_t, count);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_longest_first, merge->old_paths.items);

    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *aside = text_format(ASIDE_PREFIX "%zu", order[i]);
        AUTO_FREE char *real = NULL;
        TRY(root_locate(merge->old_paths.items[order[i]], &real, error));
        TRY(move(merge, real, aside, error));
    }
    return 0;
}

static int prepare_folder(const struct merge *merge, const char *real, struct error *error) {
    char opaque[PATH_MAX];
    AUTO_FREE char *above = text_format("%s/%s", merge->upper, real);
    unsigned count = (unsigned)merge->new_paths.count;
    unsigned renamed = text_index(real, (const char *const *)merge->new_paths.items, count);
    if (renamed < count || (read_mark(above, OPAQUE_MARK, opaque) && *opaque == 'y'))
        TRY(file_remove_tree(AT_FDCWD, real, error));

    AUTO_FREE char *aside = text_format(ASIDE_PREFIX "%u", renamed);
    return renamed < count ? move(merge, aside, real, error) : 0;
}

/* Each folder is placed before its content, so names here are real paths already. */
static int merge_entry(void *context, struct archive_entry *entry, struct content content,
                       struct error *error) {
    struct merge *merge = context;
    const char *real = text_after(archive_entry_pathname(entry), "./") ?: ".";
    mode_t type = archive_entry_filetype(entry);

    if (type == AE_IFCHR && archive_entry_rdev(entry) == 0)
        return file_remove_tree(AT_FDCWD, real, error);
    if (archive_entry_hardlink(entry))
        return placing_link(&merge->placing, real, archive_entry_hardlink(entry), error);
    if (type == AE_IFDIR && !text_equal(real, "."))
        TRY(prepare_folder(merge, real, error));
    return placing_add(&merge->placing, real, entry, content, error);
}

int upper_apply(const char *upper, room_maker *make_room, struct error *error) {
    AUTO(merge_clear) struct merge merge = {upper, .placing.make_room = make_room};
    TRY(find_renamed(&merge, error));
    TRY(move_aside(&merge, error));
    return entries_walk(upper, ".", merge_entry, &merge, error);
}
