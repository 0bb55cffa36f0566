/* A JSON file that a person wrote, in whatever editor. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* It must hold one object, in UTF-8, or in UTF-16 with a byte order mark. An error names the file,
 * and where it can, the line and the column. */
int user_json_read(const char *path, json_t **ret_object, struct error *error);

/* Only its text, for a caller with a parser of its own. */
int user_json_read_text(const char *path, char **ret_text, struct error *error);
