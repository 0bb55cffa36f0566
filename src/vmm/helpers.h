/* The programs and recipes that `berth` runs, which users do not. */
#pragma once

#include "base/error.h"

/* Looks beside this program, as in a build folder, and then where `meson install` puts them. That
 * is found from this program's own path, so an installed tree can be moved. */
int helper_find(const char *name, char **ret_path, struct error *error);
