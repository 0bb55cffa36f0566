/* The console's files, on the management port. They need no token: all that the page shows, it gets
 * from the APIs with its user's. */
#pragma once

#include "api/call.h"

/* For "/", and for all under "/console". */
extern const struct route console_routes[];

/* Whether `path` is one of those. */
bool console_has_path(const char *path);
