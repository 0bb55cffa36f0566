/* A .dockerignore file, by Docker's rules.
 *
 * A pattern is anchored at the context's root. `*`, `?` and `[a-z]` stay within one name, and `**`
 * spans any number. It applies to a path if it matches that or a folder above it. The last pattern
 * that applies decides: the path is left out, unless the pattern starts with `!`. */
#pragma once

#include <regex.h>

#include "base/error.h"

/* Zeroed, it leaves out nothing. */
struct ignore {
    struct ignore_rule {
        regex_t *expression;
        char *start; /* of its pattern, up to the first wildcard */
        bool is_exception;
    } *rules;
    size_t count;
};

/* `text` is from user_text_read(). An error names the line. It needs clearing either way. */
int ignore_parse(const char *text, struct ignore *ret_ignore, struct error *error);

/* Paths are as from context_clean_path(). */
bool ignore_excludes(const struct ignore *ignore, const char *path);

/* Whether an exception could apply to something in this folder. */
bool ignore_may_spare(const struct ignore *ignore, const char *folder);

void ignore_clear(struct ignore *ignore);
DEFINE_AUTO_VALUE(struct ignore, ignore_clear)
