#include "agent/parcel.h"

#include "agent/budget.h"
#include "base/memory.h"

#define ALWAYS_ALLOWED (8 * KIB)

static size_t held; /* by all parcels */

void parcel_allocate(struct parcel *parcel, size_t wanted) {
    size_t left = budget()->parcels - MIN(held, budget()->parcels);
    parcel->length = MIN(wanted, MAX(left, ALWAYS_ALLOWED));
    parcel->data = memory_resize(NULL, 1, parcel->length);
    held += parcel->length;
}

void parcel_shorten(struct parcel *parcel, size_t length) {
    held -= parcel->length - length;
    parcel->length = length;
    if (length > 0)
        parcel->data = memory_resize(parcel->data, 1, length);
    else
        free(TAKE_POINTER(parcel->data));
}
