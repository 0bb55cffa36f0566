#pragma once

#include "agent/account.h"
#include "wire/build.h"

/* Finds a user in the root, which is the current folder; "" is root. */
int root_find_account(const char *user, struct account *ret_account, struct error *error);

/* Does a BUILD_RUN in that root. Nothing that the command started is left when this returns. A
 * status other than 0 is ERROR_PRECONDITION. */
int run_in_root(const struct wire_build *job, struct error *error);
