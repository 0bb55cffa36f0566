/* A host's name, in the one form that serves matching, resolving and dialling: lowercase ASCII
 * letters, digits, hyphens and underscores, in two or more labels, with no final dot. Its last
 * label is not a number, so no resolver can read it as an address. It is safe in a log or a header.
 */
#pragma once

#include "base/macros.h"

#define HOST_NAME_LENGTH_MAX 253
#define HOST_NAME_FORM "an ASCII name of two or more labels, such as example.com"

struct host_name {
    char text[HOST_NAME_LENGTH_MAX + 1];
};

/* Lowercases, and drops one final dot. False for anything that then is not in the form above. */
bool host_name_parse(const char *bytes, size_t length, struct host_name *ret_name);

bool host_name_equal(const struct host_name *a, const struct host_name *b);

/* Whether `name` is below `parent`, at any depth. No name is below itself. */
bool host_name_is_below(const struct host_name *name, const struct host_name *parent);
