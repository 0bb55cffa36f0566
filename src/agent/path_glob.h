/* Patterns for paths under some root, much as in a .gitignore file. No I/O.
 *
 * A pattern is names joined by slashes, and is matched from the root. Each name is as fnmatch()
 * takes it, except that two stars alone stand for any number of names. */
#pragma once

#include "base/text_list.h"

/* Whether a pattern matches `path`, which is relative, or one of the folders that it is in. */
bool glob_covers(const char *pattern, const char *path);
bool globs_cover(const struct text_list *patterns, const char *path);
