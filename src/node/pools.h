/* Warm pools: VMs that are restored, jailed, networked and warmed, but belong to nobody.
 *
 * There is a pool for each release and size that has been asked for of late. It keeps as many VMs
 * ready as were wanted at once, within its bounds. An order replaces the default bounds.
 *
 * A pooled VM lives in pool/ with its workload frozen and a gateway that has no rules. A claim
 * renames its folder, so it is used once, and a server that starts ends those of the last. */
#pragma once

#include "base/error.h"
#include "model/sandbox.h"
#include "model/template.h"

#define POOL_READY_MAX 1024

struct node;

struct pool_order {
    struct template_release release;
    struct resources resources; /* with no member left to its default */
    unsigned ready_min;
    unsigned ready_max;   /* 0: no pool, whatever the demand */
    unsigned warming_max; /* how many VMs are prepared at once */
    unsigned per_second;  /* and how many are begun in a second */
};

/* Replaces all earlier orders, and returns at once. Of two for one pool, the first counts. */
void node_order_pools(struct node *node, const struct pool_order *orders, size_t count);

struct pool_status {
    struct pool_order order; /* the defaults, unless `ordered` */
    bool ordered;
    unsigned target;
    unsigned ready;
    unsigned warming;
    unsigned claimed; /* taken by a create that has not ended yet */
    uint64_t hits;    /* creates that found a VM, since the pool was made */
    uint64_t misses;
    char obstacle[ERROR_MESSAGE_SIZE]; /* why it is not being filled; usually empty */
};

/* Returns how many there are. The caller frees the array. */
size_t node_list_pools(struct node *node, struct pool_status **ret_pools);
