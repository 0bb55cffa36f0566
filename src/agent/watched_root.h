/* The folder that a client means by a path that it wants watched. */
#pragma once

#include "base/error.h"

/* A relative path, or "~", starts at the user's home. The root is absolute, and has no links. */
int watched_root_find(const char *user, const char *path, char **ret_root, struct error *error);
