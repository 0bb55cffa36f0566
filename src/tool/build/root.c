#include "tool/build/root.h"

#include <limits.h>

#include "base/text.h"
#include "wire/build.h"

#define LINKS_MAX 255

static void replace(char **text, char *replacement) {
    free(*text);
    *text = replacement;
}

char *root_join(const char *folder, const char *name) {
    return text_equal(folder, ".") ? text_duplicate(name) : text_format("%s/%s", folder, name);
}

static char *parent_of(const char *real) {
    const char *slash = strrchr(real, '/');
    return slash ? text_from_bytes(real, (size_t)(slash - real)) : text_duplicate(".");
}

int root_resolve(const char *path, char **ret_real, struct error *error) {
    AUTO_FREE char *real = text_duplicate(".");
    AUTO_FREE char *pending = text_duplicate(path);
    unsigned links = 0;

    for (char *rest = pending, *name; (name = strsep(&rest, "/"));) {
        if (text_equal(name, ".."))
            replace(&real, parent_of(real));
        if (!*name || text_equal(name, ".") || text_equal(name, ".."))
            continue;

        char target[PATH_MAX];
        AUTO_FREE char *next = root_join(real, name);
        ssize_t length = readlink(next, target, sizeof target - 1);
        if (length < 0 && errno != EINVAL && errno != ENOENT && errno != ENOTDIR)
            return error_system(error, "cannot look up /%.256s", next);
        if (length < 0) {
            replace(&real, TAKE_POINTER(next));
            continue;
        }

        if (++links > LINKS_MAX)
            return error_set(error, ERROR_INVALID, "the links in \"%.256s\" form a loop", path);
        if (*target == '/')
            replace(&real, text_duplicate("."));
        replace(&pending, text_format("%.*s/%s", (int)length, target, rest ?: ""));
        rest = pending;
    }

    *ret_real = TAKE_POINTER(real);
    return 0;
}

int root_locate(const char *path, char **ret_real, struct error *error) {
    AUTO_FREE char *clean = build_path_clean(path);
    AUTO_FREE char *parent = parent_of(clean);
    AUTO_FREE char *folder = NULL;
    TRY(root_resolve(parent, &folder, error));
    *ret_real = *clean ? root_join(folder, basename(clean)) : TAKE_POINTER(folder);
    return 0;
}

bool root_is_folder(const char *real) {
    struct stat status;
    return lstat(real, &status) == 0 && S_ISDIR(status.st_mode);
}

static int make_one(const char *real, const struct owner *owner, struct text_list *made,
                    struct error *error) {
    if (root_is_folder(real))
        return 0;
    if (mkdir(real, 0755) < 0)
        return errno == EEXIST ? error_set(error, ERROR_INVALID, "/%.256s is not a folder", real)
                               : error_system(error, "cannot make the folder /%.256s", real);
    if (made)
        text_list_add(made, real);
    if (owner && lchown(real, owner->uid, owner->gid) < 0)
        return error_system(error, "cannot set the owner of /%.256s", real);
    return 0;
}

int root_make_folder(const char *real, const struct owner *owner, struct text_list *made,
                     struct error *error) {
    if (root_is_folder(real))
        return 0;
    for (const char *slash = real; (slash = strchr(slash, '/')); slash++) {
        AUTO_FREE char *above = text_from_bytes(real, (size_t)(slash - real));
        TRY(make_one(above, owner, made, error));
    }
    return make_one(real, owner, made, error);
}

int root_make_parent(const char *real, const struct owner *owner, struct text_list *made,
                     struct error *error) {
    AUTO_FREE char *parent = parent_of(real);
    return root_make_folder(parent, owner, made, error);
}
