#include "cli/template/selection.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/text.h"

/* What the context itself is called in an archive. */
#define ROOT_NAME "context"

void selection_clear(struct selection *selection) {
    text_list_clear(&selection->paths);
    text_list_clear(&selection->names);
}

static void drop_last(struct text_list *list) {
    list->count--;
    free(TAKE_POINTER(list->items[list->count]));
}

static int add_tree(struct selection *selection, const struct context *context, const char *path,
                    const char *name, struct error *error) {
    bool is_excluded = ignore_excludes(&context->ignore, path);
    if (is_excluded && !ignore_may_spare(&context->ignore, path))
        return 0;
    if (strlen(path) >= PATH_MAX)
        return error_set(error, ERROR_INVALID, "a path is too long: %.200s...", path);
    if (selection->paths.count == SELECTION_FILES_MAX)
        return error_set(error, ERROR_INVALID,
                         "it has over %d files; leave some out with .dockerignore",
                         SELECTION_FILES_MAX);

    /* A socket that some program left behind means nothing elsewhere. */
    struct stat status;
    TRY(context_examine(context, path, &status, error));
    if (S_ISSOCK(status.st_mode) || (is_excluded && !S_ISDIR(status.st_mode)))
        return 0;
    text_list_add(&selection->paths, path);
    text_list_add(&selection->names, name);
    if (!S_ISDIR(status.st_mode))
        return 0;

    size_t count = selection->paths.count;
    AUTO(text_list_clear) struct text_list children = {0};
    TRY(context_list(context, path, &children, error));
    for (size_t i = 0; i < children.count; i++) {
        AUTO_FREE char *child_path = context_join(path, children.items[i]);
        AUTO_FREE char *child_name = context_join(name, children.items[i]);
        TRY(add_tree(selection, context, child_path, child_name, error));
    }

    /* A folder that is left out is there only for the sake of an exception. */
    if (is_excluded && selection->paths.count == count) {
        drop_last(&selection->paths);
        drop_last(&selection->names);
    }
    return 0;
}

static int add_source(struct selection *selection, const struct context *context, const char *path,
                      struct error *error) {
    AUTO_FREE char *resolved = NULL;
    struct stat status;
    TRY(context_resolve(context, path, &resolved, &status, error));

    size_t count = selection->paths.count;
    TRY(add_tree(selection, context, resolved, *path ? basename(path) : ROOT_NAME, error));
    if (selection->paths.count == count)
        return error_set(error, ERROR_NOT_FOUND, "%s is %s", resolved,
                         S_ISSOCK(status.st_mode) ? "a socket" : "left out by .dockerignore");
    selection->source_count++;
    return 0;
}

/* Matches `pattern` below `path`, a name at a time. A name such as "[id].js" also matches itself.
 */
static int add_matches(struct selection *selection, const struct context *context, const char *path,
                       const char *pattern, struct error *error) {
    AUTO_FREE char *folder = NULL;
    struct stat status;
    TRY(context_resolve(context, path, &folder, &status, error));
    if (!S_ISDIR(status.st_mode))
        return 0;

    const char *slash = strchr(pattern, '/');
    AUTO_FREE char *wanted = text_from_bytes(pattern, strcspn(pattern, "/"));
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(context_list(context, folder, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        if (fnmatch(wanted, names.items[i], 0) != 0 && !text_equal(wanted, names.items[i]))
            continue;
        AUTO_FREE char *match = context_join(folder, names.items[i]);
        int result = slash ? add_matches(selection, context, match, slash + 1, error)
                           : add_source(selection, context, match, error);
        if (result != -ERROR_NOT_FOUND)
            TRY(result);
    }
    return 0;
}

int selection_add(struct selection *selection, const struct context *context, const char *source,
                  struct error *error) {
    AUTO_FREE char *path = context_clean_path(source);
    if (!path)
        return error_set(error, ERROR_INVALID, "%s is outside the context", source);
    if (strpbrk(path, CONTEXT_WILDCARDS))
        return add_matches(selection, context, "", path, error);

    struct error cause;
    int result = add_source(selection, context, path, &cause);
    if (result == -ERROR_NOT_FOUND)
        return error_set(error, ERROR_INVALID, "cannot copy %s from the context: %s", source,
                         cause.message);
    return result < 0 ? error_copy(error, &cause) : 0;
}
