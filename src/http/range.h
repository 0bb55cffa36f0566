/* The Range header (RFC 9110), as far as it asks for one run of bytes. */
#pragma once

#include "base/macros.h"

struct byte_range {
    uint64_t offset;
    uint64_t length;
};

enum range_answer {
    RANGE_WHOLE, /* for several ranges, another unit or bad syntax, which a server may pass over */
    RANGE_PART,
    RANGE_UNSATISFIABLE,
};

/* `ret_range` is set for RANGE_PART: it is not empty, and lies within `size`. */
enum range_answer range_resolve(const char *header, uint64_t size, struct byte_range *ret_range);
