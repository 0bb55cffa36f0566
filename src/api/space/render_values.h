/* What the render_*.c files share.
 *
 * There, each json_pack() is laid out by hand, a member to a line, in the order of its format: "s?"
 * and "o?" turn NULL into null, and "s*" and "o*" leave the member out. */
#pragma once

#include <jansson.h>

#include "base/clock.h"

static inline const char *text_unless_empty(const char *text) {
    return *text ? text : NULL;
}

static inline json_t *integer_unless_zero(int64_t value) {
    return value != 0 ? json_integer(value) : json_null();
}

/* 0 gives null. */
static inline json_t *render_time(int64_t wall) {
    struct timestamp_text timestamp = timestamp_format(wall);
    return wall != 0 ? json_string(timestamp.text) : json_null();
}
