/* Errors about one field of a request. */
#pragma once

#include "base/error.h"

/* Yields ERROR_INVALID, with the `field` detail and a message that starts with the field's name. */
#define field_invalid(error, field, format, ...) \
    error_set_detail(error, ERROR_INVALID, "field", field, "%s " format, field, ##__VA_ARGS__)

#define field_wrong_shape(error, field, format, ...) \
    error_set_detail(error, ERROR_WRONG_SHAPE, "field", field, "%s " format, field, ##__VA_ARGS__)
