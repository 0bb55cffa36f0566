#include "agent/path_glob.h"

#include <fnmatch.h>

#include "base/text.h"

static size_t name_length(const char *names) {
    return strcspn(names, "/");
}

static const char *next_name(const char *names) {
    names += name_length(names);
    return *names ? names + 1 : names;
}

static bool is_any_names(const char *pattern) {
    return name_length(pattern) == 2 && text_after(pattern, "**");
}

static bool first_names_match(const char *pattern, const char *path) {
    AUTO_FREE char *wanted = text_from_bytes(pattern, name_length(pattern));
    AUTO_FREE char *name = text_from_bytes(path, name_length(path));
    return fnmatch(wanted, name, 0) == 0;
}

/* Only the latest pair of stars is ever tried again, so no pattern takes exponential time. */
bool glob_covers(const char *pattern, const char *path) {
    const char *after_stars = NULL;
    const char *skipped = NULL;
    while (*pattern) {
        if (is_any_names(pattern)) {
            pattern = after_stars = next_name(pattern);
            skipped = path;
        } else if (*path && first_names_match(pattern, path)) {
            pattern = next_name(pattern);
            path = next_name(path);
        } else if (after_stars && *skipped) {
            pattern = after_stars;
            path = skipped = next_name(skipped);
        } else {
            return false;
        }
    }
    return true;
}

bool globs_cover(const struct text_list *patterns, const char *path) {
    for (size_t i = 0; i < patterns->count; i++)
        if (glob_covers(patterns->items[i], path))
            return true;
    return false;
}
