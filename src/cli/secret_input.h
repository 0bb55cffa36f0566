/* A secret that the user gives, but never on a command line, where other users could see it. */
#pragma once

#include "model/credential.h"

/* From `file`, or with NULL from standard input. A terminal is prompted with `label`, and does not
 * echo. A byte order mark and final line breaks are dropped. */
int secret_input_read(const char *file, const char *label, struct secret *ret_value,
                      struct error *error);
