/* A create's dealings with its pool. */
#include "base/log.h"
#include "node/pool_table.h"

/* A claim's first command has the host to itself for this long, if the pool was full. */
#define REFILL_DELAY 100

/* The pool stays for as long as it has a claim. */
static struct pooled_vm *begin_claim(struct pools *pools, const struct template_release *release,
                                     struct resources resources, struct pool **ret_pool) {
    LOCK_SCOPE(&pools->lock);
    struct pool *pool = *ret_pool = pools_find_or_add(pools, release, resources);
    if (pool->status.ready == 0)
        return NULL;

    if (pool->status.ready >= pool->status.target)
        pool->next_start = deadline_in(REFILL_DELAY);
    pool->status.claimed++;
    return pool_take(pool);
}

/* Called with the lock. */
static void note_use(struct pool *pool) {
    TAILQ_REMOVE(&pool->pools->list, pool, links);
    TAILQ_INSERT_HEAD(&pool->pools->list, pool, links);
    pools_reconsider(pool->pools);
}

/* Whatever was wrong with one VM may be wrong with the others, so those go too. */
static void end_claim(struct pool *pool, bool worked, struct pooled_vms *suspects) {
    LOCK_SCOPE(&pool->pools->lock);
    pool->status.claimed--;
    if (worked) {
        pool->status.hits++;
        demand_note_hit(&pool->demand, pool->status.ready, clock_monotonic());
    } else {
        pool_take_surplus(pool, 0, suspects);
    }
    note_use(pool);
}

static bool claim(struct pools *pools, const struct sandbox_id *id,
                  const struct template_release *release, struct resources resources) {
    struct pool *pool = NULL;
    AUTO(pooled_vm_free) struct pooled_vm *pooled = begin_claim(pools, release, resources, &pool);
    if (!pooled)
        return false;

    struct error error;
    bool worked = pooled_vm_assign(pooled, id, &error) >= 0;
    if (!worked)
        log_warning("%s gets a new VM, and not a pooled one: %s", id->text, error.message);

    struct pooled_vms suspects = TAILQ_HEAD_INITIALIZER(suspects);
    end_claim(pool, worked, &suspects);
    pooled_vms_free(&suspects);
    return worked;
}

static void begin_miss(struct pools *pools) {
    LOCK_SCOPE(&pools->lock);
    pools->missing++;
}

/* Only a create that worked counts as demand, or a broken template would be booted for ever. */
static void end_miss(struct pools *pools, const struct template_release *release,
                     struct resources resources, bool worked) {
    LOCK_SCOPE(&pools->lock);
    struct pool *pool = pools_find_or_add(pools, release, resources);
    struct pool_status *status = &pool->status;
    pools->missing--;
    if (worked) {
        status->misses++;
        demand_note_miss(&pool->demand, status->target, status->order.ready_max, clock_monotonic());
        if (status->ready + status->warming == 0)
            pool->next_start = deadline_in(REFILL_DELAY);
    }
    note_use(pool);
}

int pools_create(struct pools *pools, const struct sandbox_id *id,
                 const struct template_release *release, struct resources resources,
                 struct error *error) {
    AUTO(home_clear) struct home home = home_at(pools->node, SANDBOXES_FOLDER, id->text);
    TRY(home_remove(pools->node, &home, error));
    if (claim(pools, id, release, resources))
        return 0;

    begin_miss(pools);
    int result = home_create(pools->node, &home, release, resources, error);
    end_miss(pools, release, resources, result >= 0);
    return result;
}
