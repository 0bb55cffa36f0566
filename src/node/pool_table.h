/* For this folder: pools.c keeps the table of pools, pool_claim.c serves creates, and pool_filler.c
 * brings each pool to its target. pools.h says what a pool is. */
#pragma once

#include "model/demand.h"
#include "node/pooled_vm.h"
#include "node/pools.h"

TAILQ_HEAD(pooled_vms, pooled_vm);

struct pool {
    TAILQ_ENTRY(pool) links;
    struct pools *pools;
    struct pool_status status;
    struct demand demand;
    struct pooled_vms ready; /* oldest first */
    struct pooled_vms warming;
    unsigned failures;          /* since a VM was last made */
    struct deadline next_start; /* no VM is begun before this */
};

struct pools {
    struct node *node;
    int cancel; /* readable once stopping */
    pthread_t filler;

    pthread_mutex_t
        lock; /* guards the rest, and each pool; never held while a VM is made or ended */
    pthread_cond_t changed;           /* the filler waits for this */
    pthread_cond_t tended;            /* and signals this before it does */
    TAILQ_HEAD(pool_list, pool) list; /* most recently used first */
    bool started;
    bool stopping;
    unsigned warming;
    unsigned missing;          /* creates that found no VM, and are restoring their own */
    struct deadline calm_from; /* none is begun before this, since memory was short */
};

struct pools *pools_new(struct node *node);

/* Once the node is prepared. */
int pools_start(struct pools *pools, struct error *error);

/* Ends every pooled VM. */
void pools_free(struct pools *pools);

/* Gives a sandbox a running VM: one from the pool, or else a new one. */
int pools_create(struct pools *pools, const struct sandbox_id *id,
                 const struct template_release *release, struct resources resources,
                 struct error *error);

/* Ends one ready VM, to free its memory. False if there is none. */
bool pools_give_way(struct pools *pools);

/* Gives up the pools of all other releases, and waits a while for their VMs to end. */
void pools_review(struct pools *pools, const struct text_list *releases);

/* ---- Among the three files; all but the last two are called with the lock ---- */

/* One that nothing wants lasts only until the lock is let go. */
struct pool *pools_find_or_add(struct pools *pools, const struct template_release *release,
                               struct resources resources);

/* After a change to orders or demand: sets every target, and tells the filler. */
void pools_reconsider(struct pools *pools);
void pool_set_target(struct pool *pool);

/* Both take those that have been ready longest. The first may return NULL. */
struct pooled_vm *pool_take(struct pool *pool);
void pool_take_surplus(struct pool *pool, unsigned kept, struct pooled_vms *surplus);

void pooled_vms_free(struct pooled_vms *list);

/* The filler's thread. It ends once the pools are stopping and empty. */
void *pools_fill(void *argument);
