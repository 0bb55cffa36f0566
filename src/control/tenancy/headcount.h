/* The installation's limit on sandboxes, without counting them all for each create.
 *
 * A count finds how much room is left, and this process then hands out a small share of that before
 * it counts again. So the limit is exact for one process, and near it every create counts. Several
 * processes can pass it only by creates that they admit at the same moment, or on an old share. */
#pragma once

#include "store/store.h"

/* Inside a transaction: returns whether `more` would still be within `limit`. */
int headcount_admit(struct store *store, unsigned limit, unsigned more, struct error *error);
