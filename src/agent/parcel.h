/* Bytes that the agent holds on their way through a stream or into a process.
 *
 * Together, parcels stay within their budget, except that each may always have a few pages: a
 * stream that is stuck then slows the others, but never stops them. Zeroed, a parcel is empty. */
#pragma once

#include "base/macros.h"

struct parcel {
    uint8_t *data;
    size_t length;
};

/* Gives an empty parcel room for `wanted` bytes, or for as many as it may have. */
void parcel_allocate(struct parcel *parcel, size_t wanted);

/* Keeps the first `length` bytes, and frees the rest. */
void parcel_shorten(struct parcel *parcel, size_t length);
