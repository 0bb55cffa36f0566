/* A secret that the user gives, but never on a command line, where other users could see it. */
#pragma once

#include "model/credential.h"

struct secret_kind {
    const char *label; /* for a prompt */

    /* It must refuse a NUL, and a length over CREDENTIAL_VALUE_MAX. */
    int (*check)(const char *value, size_t length, struct error *error);
};

/* From `file`, or with NULL from standard input; a terminal does not echo it. A byte order mark and
 * final line breaks are dropped. */
int secret_input_read(const char *file, const struct secret_kind *kind, struct secret *ret_value,
                      struct error *error);
