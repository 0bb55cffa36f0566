/* The paths of a diff, which agent and server must put in the same order. */
#pragma once

#include "base/macros.h"

/* Like strcmp(), but name by name, so that a folder is followed at once by all that it holds:
 * "/a", "/a/z", "/a.b". */
int path_compare(const char *a, const char *b);

/* Whether it is one or more "/name", where no name is empty, "." or "..", or over NAME_MAX. */
bool path_is_plain(const char *path);
