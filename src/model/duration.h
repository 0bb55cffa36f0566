/* Durations as the API writes them: a positive decimal and one of s, m, h or d. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* Rounds up to a millisecond. Anything else is ERROR_WRONG_SHAPE, naming `field`. */
int duration_parse(const char *field, const char *text, int64_t *ret_milliseconds,
                   struct error *error);

/* Whatever is not a string, NULL and a bare number included, is told what one looks like. */
int duration_from_json(const json_t *value, const char *field, int64_t *ret_milliseconds,
                       struct error *error);
