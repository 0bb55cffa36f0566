#include "model/tracking.h"

#include "base/buffer.h"
#include "base/text.h"
#include "model/field.h"
#include "wire/file_events.h"

#define GLOBS_MAX 100
#define GLOB_LENGTH_MAX 250

static const char *const default_excludes[] = {
    ".git",        ".hg",         ".svn",  "node_modules", ".npm",          ".cache",
    "__pycache__", ".mypy_cache", ".venv", ".tox",         ".pytest_cache", ".ruff_cache",
};

_Static_assert(GLOBS_MAX + ARRAY_SIZE(default_excludes) <= WIRE_GLOBS_MAX, "all must be sent");
_Static_assert(GLOB_LENGTH_MAX + sizeof "**/" <= WIRE_GLOB_LENGTH_MAX, "with a prefix");

int watched_path_check(const char *path, const char *field, struct error *error) {
    if (!*path || strlen(path) > WIRE_WATCHED_PATH_MAX)
        return field_invalid(error, field, "must be a folder's path, of 1 to %d bytes",
                             WIRE_WATCHED_PATH_MAX);
    return 0;
}

int tracking_add_root(struct text_list *roots, const char *path, const char *field,
                      struct error *error) {
    TRY(watched_path_check(path, field, error));
    if (strlen(path) > WIRE_TRACKED_ROOT_LENGTH_MAX)
        return field_invalid(error, field, "must be at most %d bytes",
                             WIRE_TRACKED_ROOT_LENGTH_MAX);
    if (roots->count == WIRE_TRACKED_ROOTS_MAX)
        return field_invalid(error, field, "is one too many; at most %d roots can be tracked",
                             WIRE_TRACKED_ROOTS_MAX);
    text_list_add(roots, path);
    return 0;
}

/* A slash anywhere but at the end ties it to the root. */
static int add_plain(struct text_list *globs, const char *glob, const char *field,
                     struct error *error) {
    const char *slash = strchr(glob, '/');
    bool is_anchored = slash && slash[strspn(slash, "/")];
    AUTO(buffer_clear) struct buffer plain = BUFFER_WITH_LIMIT(WIRE_GLOB_LENGTH_MAX);
    AUTO_FREE char *copy = text_duplicate(glob);
    for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
        if (text_equal(name, ".."))
            return field_invalid(error, field, "may not have \"..\"; it is matched under a root");
        if (*name && !text_equal(name, "."))
            buffer_append_format(&plain, "%s%s", plain.length > 0 ? "/" : "", name);
    }

    if (plain.length == 0)
        return field_invalid(error, field, "names nothing; \"**\" matches every file");
    if (globs->count == GLOBS_MAX)
        return field_invalid(error, field, "is past the limit of %d globs, with each {a,b} as two",
                             GLOBS_MAX);
    text_list_add_format(globs, "%s%s", is_anchored ? "" : "**/", buffer_text(&plain));
    return 0;
}

/* The first of `wanted` that is not escaped, or NULL. */
static const char *find_unescaped(const char *text, const char *wanted) {
    for (; *text && !strchr(wanted, *text); text++)
        text += text[0] == '\\' && text[1];
    return *text ? text : NULL;
}

static int expand(struct text_list *globs, const char *glob, const char *field,
                  struct error *error) {
    const char *opening = find_unescaped(glob, "{");
    if (!opening)
        return add_plain(globs, glob, field, error);

    const char *closing = find_unescaped(opening + 1, "{}");
    if (!closing || *closing != '}')
        return field_invalid(error, field, "must close each \"{\" before it opens another");

    for (const char *start = opening + 1, *end; start <= closing; start = end + 1) {
        end = find_unescaped(start, ",}");
        AUTO_FREE char *choice = text_format("%.*s%.*s%s", (int)(opening - glob), glob,
                                             (int)(end - start), start, closing + 1);
        TRY(expand(globs, choice, field, error));
    }
    return 0;
}

int tracking_add_glob(struct text_list *globs, const char *glob, const char *field,
                      struct error *error) {
    if (strlen(glob) > GLOB_LENGTH_MAX)
        return field_invalid(error, field, "must be at most %d bytes", GLOB_LENGTH_MAX);
    if (*glob == '!')
        return field_invalid(error, field, "may not start with \"!\"; use the other list of globs");
    return expand(globs, glob, field, error);
}

void tracking_add_default_excludes(struct tracking *tracking) {
    for (size_t i = 0; i < ARRAY_SIZE(default_excludes); i++)
        text_list_add_format(&tracking->excludes, "**/%s", default_excludes[i]);
}

void tracking_clear(struct tracking *tracking) {
    text_list_clear(&tracking->roots);
    text_list_clear(&tracking->includes);
    text_list_clear(&tracking->excludes);
}
