/* How many ready VMs a pool should keep, judged by the creates that it has seen.
 *
 * Each create that finds none adds one. After each period, half of those that were spare throughout
 * it are given up, but the last stays until the pool has gone unused for long. */
#pragma once

#include "base/clock.h"

#define DEMAND_PERIOD (5 * MINUTE)
#define DEMAND_MEMORY HOUR

/* Starts zeroed. Instants are on the monotonic clock. */
struct demand {
    unsigned wanted;
    unsigned spare; /* the fewest that a create has left ready in this period */
    int64_t used_at;
    int64_t period_end;
};

void demand_note_hit(struct demand *demand, unsigned left, int64_t now);

/* `target` is what the pool was to keep, and `most` what it may. */
void demand_note_miss(struct demand *demand, unsigned target, unsigned most, int64_t now);

/* Ends the period, if it is over. Returns when to call again. */
struct deadline demand_age(struct demand *demand, int64_t now);
