/* A sandbox's metadata. Berth only keeps it, so it travels as checked, canonical JSON text. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* A wrong type is ERROR_WRONG_SHAPE; a passed limit is ERROR_INVALID. */
int metadata_from_json(json_t *object, char **ret_text, struct error *error);

/* From that text, which may be NULL: an object in which integers and booleans are strings too. */
json_t *metadata_as_texts(const char *text);
