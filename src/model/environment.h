/* Environment variables as a request gives them: a list of "NAME=value". */
#pragma once

#include "base/error.h"
#include "base/text_list.h"

/* Adds a variable if it and the whole list are within the limits; ERROR_INVALID otherwise. The list
 * is kept sorted, so that equal sets are equal lists. */
int environment_add(struct text_list *environment, const char *name, const char *value,
                    struct error *error);
