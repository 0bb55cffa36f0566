#include <sys/eventfd.h>

#include "base/memory.h"
#include "base/text.h"
#include "node/pool_table.h"

/* How many pools may exist by demand alone. */
#define DEMANDED_MAX 8

#define REVIEW_PATIENCE (10 * SECOND)
#define CALM_AFTER_SHORTAGE (30 * SECOND)

struct pools *pools_new(struct node *node) {
    struct pools *pools = NEW(struct pools);
    *pools = (struct pools){
        .node = node,
        .cancel = -1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .tended = PTHREAD_COND_INITIALIZER,
    };
    TAILQ_INIT(&pools->list);
    return pools;
}

static bool is_for(const struct pool *pool, const struct template_release *release,
                   struct resources resources) {
    const struct pool_order *order = &pool->status.order;
    return text_equal(order->release.digest.text, release->digest.text) &&
           memcmp(&order->resources, &resources, sizeof resources) == 0;
}

/* The seed's pool of the default size is ready for the very first create. */
static void set_default_order(struct pool *pool) {
    const struct node *node = pool->pools->node;
    struct pool_order *order = &pool->status.order;
    pool->status.ordered = false;
    order->ready_max = node->settings.warm_pool_max;
    order->ready_min =
        order->ready_max > 0 &&
        is_for(pool, &node->images.seed, resources_with_defaults((struct resources){0}));
    order->warming_max = (unsigned)MAX(sysconf(_SC_NPROCESSORS_ONLN) / 2, 1);
    order->per_second = SECOND;
}

struct pool *pools_find_or_add(struct pools *pools, const struct template_release *release,
                               struct resources resources) {
    struct pool *pool = NULL;
    TAILQ_FOREACH(pool, &pools->list, links) {
        if (is_for(pool, release, resources))
            return pool;
    }

    pool = NEW(struct pool);
    pool->pools = pools;
    pool->status.order = (struct pool_order){.release = *release, .resources = resources};
    set_default_order(pool);
    TAILQ_INIT(&pool->ready);
    TAILQ_INIT(&pool->warming);
    TAILQ_INSERT_TAIL(&pools->list, pool, links);
    return pool;
}

void pool_set_target(struct pool *pool) {
    const struct pool_order *order = &pool->status.order;
    unsigned wanted = MIN(MAX(pool->demand.wanted, order->ready_min), order->ready_max);
    pool->status.target = pool->pools->stopping ? 0 : wanted;
}

struct pooled_vm *pool_take(struct pool *pool) {
    struct pooled_vm *pooled = TAILQ_FIRST(&pool->ready);
    if (pooled) {
        TAILQ_REMOVE(&pool->ready, pooled, links);
        pool->status.ready--;
    }
    return pooled;
}

void pool_take_surplus(struct pool *pool, unsigned kept, struct pooled_vms *surplus) {
    while (pool->status.ready > kept) {
        struct pooled_vm *pooled = pool_take(pool);
        TAILQ_INSERT_TAIL(surplus, pooled, links);
    }
}

void pooled_vms_free(struct pooled_vms *list) {
    for (struct pooled_vm *pooled = TAILQ_FIRST(list), *next; pooled; pooled = next) {
        next = TAILQ_NEXT(pooled, links);
        pooled_vm_free(pooled);
    }
    TAILQ_INIT(list);
}

void pools_reconsider(struct pools *pools) {
    const struct node *node = pools->node;
    pools_find_or_add(pools, &node->images.seed, resources_with_defaults((struct resources){0}));

    unsigned demanded = 0;
    struct pool *pool = NULL;
    TAILQ_FOREACH(pool, &pools->list, links) {
        if (!pool->status.ordered && pool->demand.wanted > 0 && ++demanded > DEMANDED_MAX)
            pool->demand.wanted = 0;
        pool_set_target(pool);
    }
    pthread_cond_signal(&pools->changed);
}

int pools_start(struct pools *pools, struct error *error) {
    pools->cancel = eventfd(0, EFD_CLOEXEC);
    if (pools->cancel < 0)
        return error_system(error, "cannot make an eventfd");

    LOCK_SCOPE(&pools->lock);
    pools_reconsider(pools);
    TRY(thread_start(pools_fill, pools, &pools->filler, error));
    pools->started = true;
    return 0;
}

void pools_free(struct pools *pools) {
    if (!pools)
        return;
    if (pools->started) {
        pthread_mutex_lock(&pools->lock);
        pools->stopping = true;
        pools_reconsider(pools);
        pthread_mutex_unlock(&pools->lock);
        eventfd_write(pools->cancel, 1);
        pthread_join(pools->filler, NULL);
    }
    close_fd(&pools->cancel);
    free(pools);
}

void node_order_pools(struct node *node, const struct pool_order *orders, size_t count) {
    struct pools *pools = node->pools;
    LOCK_SCOPE(&pools->lock);
    struct pool *pool = NULL;
    TAILQ_FOREACH(pool, &pools->list, links) {
        set_default_order(pool);
    }

    for (size_t i = count; i-- > 0;) {
        pool = pools_find_or_add(pools, &orders[i].release, orders[i].resources);
        pool->status.order = orders[i];
        pool->status.ordered = true;
        pool->next_start = deadline_in(0);
    }
    pools_reconsider(pools);
}

size_t node_list_pools(struct node *node, struct pool_status **ret_pools) {
    LOCK_SCOPE(&node->pools->lock);
    size_t count = 0;
    const struct pool *pool = NULL;
    TAILQ_FOREACH(pool, &node->pools->list, links) {
        count++;
    }

    *ret_pools = NEW_ARRAY(struct pool_status, count + 1);
    count = 0;
    TAILQ_FOREACH(pool, &node->pools->list, links) {
        if (pool->status.ordered || pool->status.target > 0 || pool->status.ready > 0)
            (*ret_pools)[count++] = pool->status;
    }
    return count;
}

/* Called with the lock. Returns whether there was any. */
static bool give_up_others(struct pools *pools, const struct text_list *releases) {
    bool found = false;
    struct pool *pool = NULL;
    TAILQ_FOREACH(pool, &pools->list, links) {
        const struct pool_order *order = &pool->status.order;
        if (pool->status.ordered || order->ready_min > 0 ||
            text_list_has(releases, order->release.digest.text))
            continue;
        pool->demand.wanted = 0;
        found = true;
    }
    return found;
}

void pools_review(struct pools *pools, const struct text_list *releases) {
    struct deadline deadline = deadline_in_scaled(REVIEW_PATIENCE);
    LOCK_SCOPE(&pools->lock);
    if (!give_up_others(pools, releases))
        return;

    pools_reconsider(pools);
    while (condition_wait(&pools->tended, &pools->lock, deadline) &&
           give_up_others(pools, releases)) {
    }
}

/* From the pool that has the most, and of equals the one that has gone unused the longest. */
static struct pooled_vm *take_least_needed(struct pools *pools) {
    LOCK_SCOPE(&pools->lock);
    pools->calm_from = deadline_in(CALM_AFTER_SHORTAGE);
    struct pool *fullest = NULL;
    struct pool *pool = NULL;
    TAILQ_FOREACH(pool, &pools->list, links) {
        if (!fullest || pool->status.ready >= fullest->status.ready)
            fullest = pool;
    }
    pthread_cond_signal(&pools->changed);
    return fullest ? pool_take(fullest) : NULL;
}

bool pools_give_way(struct pools *pools) {
    AUTO(pooled_vm_free) struct pooled_vm *pooled = take_least_needed(pools);
    return pooled != NULL;
}
