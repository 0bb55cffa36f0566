/* Which pools the stored rules call for, given the releases and tags that there are now. */
#pragma once

#include "model/pool_rule.h"
#include "node/pools.h"
#include "store/store.h"

/* One release and size, and the rule that asks for it. */
struct pool_entry {
    struct pool_rule rule;

    /* The release is empty if the rule has none to cover. An entry that is not `ordered` says why
     * in `obstacle`, unless its rule is disabled. */
    struct pool_status status;
};

/* Zeroed, it is empty. */
struct pool_plan {
    struct pool_entry *items;
    size_t count;
};

/* Gives each fixed pool an entry, and each enabled policy one for each release that it covers. Of
 * those for one release and size, only the first that is enabled is `ordered`. */
int pool_plan_make(struct store *store, struct pool_plan *plan, struct error *error);

/* Fills in what the node says of one of its pools, or adds that as a pool by demand. */
int pool_plan_add_status(struct store *store, struct pool_plan *plan,
                         const struct pool_status *status, struct error *error);

void pool_plan_clear(struct pool_plan *plan);
DEFINE_AUTO_VALUE(struct pool_plan, pool_plan_clear)
