/* One thread brings the pools to their targets. It ends VMs itself, and starts a thread for each
 * that is to be made. */
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/pool_table.h"

#define WARMING_MAX 64
#define RETRY_DELAY SECOND
#define RETRY_DOUBLINGS 9
#define HURRY_INTERVAL (SECOND / 4)

/* How often a host with no sandboxes is checked for a shortage, and a short one for its end. */
#define ROOM_INTERVAL (30 * SECOND)

struct job {
    struct pool *pool;
    struct pooled_vm *pooled;
    struct pool_order order;
};

static void set_obstacle(struct pool *pool, const char *text) {
    text_copy(pool->status.obstacle, sizeof pool->status.obstacle, text);
}

/* Called with the lock. */
static void note_failure(struct pool *pool, const struct error *failure) {
    const struct pool_order *order = &pool->status.order;
    if (pool->status.target > 0 && !text_equal(pool->status.obstacle, failure->message))
        log_warning("the warm pool of template %.12s with %u MiB cannot be filled: %s",
                    order->release.digest.text, order->resources.memory_mib, failure->message);
    set_obstacle(pool, failure->message);
    pool->next_start = deadline_in(RETRY_DELAY << MIN(pool->failures, RETRY_DOUBLINGS));
    pool->failures++;
}

/* Called with the lock. */
static void count_out(struct pool *pool) {
    pool->status.warming--;
    pool->pools->warming--;
    pthread_cond_signal(&pool->pools->changed);
}

static void *warm(void *argument) {
    AUTO_FREE struct job *job = argument;
    struct pool *pool = job->pool;
    struct pools *pools = pool->pools;
    struct error error;
    int result = pooled_vm_prepare(job->pooled, &job->order.release, job->order.resources,
                                   pools->cancel, &error);

    LOCK_SCOPE(&pools->lock);
    TAILQ_REMOVE(&pool->warming, job->pooled, links);
    if (result >= 0) {
        TAILQ_INSERT_TAIL(&pool->ready, job->pooled, links);
        pool->status.ready++;
        pool->failures = 0;
        set_obstacle(pool, "");
    } else {
        note_failure(pool, &error);
        pthread_mutex_unlock(&pools->lock);
        pooled_vm_free(job->pooled);
        pthread_mutex_lock(&pools->lock);
    }
    count_out(pool);
    return NULL;
}

/* All that follows is called with the lock. */
static void begin_warming(struct pool *pool) {
    struct job *job = NEW(struct job);
    *job = (struct job){pool, pooled_vm_new(pool->pools->node), pool->status.order};
    struct pooled_vm *pooled = job->pooled;

    struct error error;
    if (thread_start(warm, job, NULL, &error) < 0) {
        note_failure(pool, &error);
        pooled_vm_free(pooled);
        free(job);
        return;
    }
    TAILQ_INSERT_TAIL(&pool->warming, pooled, links);
    pool->status.warming++;
    pool->pools->warming++;
    pool->next_start = deadline_in(SECOND / MAX(pool->status.order.per_second, 1));
}

/* Returns when to look at the pool again, if nothing changes. */
static struct deadline fill(struct pool *pool) {
    struct pools *pools = pool->pools;
    const struct pool_status *status = &pool->status;
    if (status->ready + status->warming >= status->target ||
        status->warming >= status->order.warming_max || pools->warming >= WARMING_MAX ||
        pools->missing >= sysconf(_SC_NPROCESSORS_ONLN))
        return DEADLINE_NEVER;
    if (!deadline_passed(pool->next_start))
        return pool->next_start;

    struct error shortage;
    if (!deadline_passed(pools->calm_from)) {
        set_obstacle(pool, "its VMs have given way, since memory was short");
        return pools->calm_from;
    }
    if (room_require_spare(pools->node, pools->warming + 1, &shortage) < 0) {
        set_obstacle(pool, shortage.message);
        return deadline_in(ROOM_INTERVAL);
    }

    begin_warming(pool);
    return pool->next_start;
}

static bool is_unused(const struct pool *pool) {
    const struct pool_status *status = &pool->status;
    return (!status->ordered || pool->pools->stopping) &&
           status->target + status->ready + status->warming + status->claimed == 0;
}

/* Returns when to do it again: a VM that is still being launched has yet to lose its priority. */
static struct deadline hurry(const struct pool *pool) {
    const struct pooled_vm *pooled = NULL;
    TAILQ_FOREACH(pooled, &pool->warming, links) {
        pooled_vm_hurry(pooled);
    }
    return TAILQ_EMPTY(&pool->warming) ? DEADLINE_NEVER : deadline_in(HURRY_INTERVAL);
}

static struct deadline tend(struct pool *pool, struct pooled_vms *surplus) {
    struct deadline next = demand_age(&pool->demand, clock_monotonic());
    pool_set_target(pool);
    pool_take_surplus(pool, pool->status.target, surplus);

    if (pool->status.target == 0)
        next = deadline_earlier(next, hurry(pool));

    if (is_unused(pool)) {
        TAILQ_REMOVE(&pool->pools->list, pool, links);
        free(pool);
        return DEADLINE_NEVER;
    }
    return deadline_earlier(next, fill(pool));
}

static bool has_ready_vms(const struct pools *pools) {
    const struct pool *pool = NULL;
    TAILQ_FOREACH(pool, &pools->list, links) {
        if (pool->status.ready > 0)
            return true;
    }
    return false;
}

void *pools_fill(void *argument) {
    struct pools *pools = argument;
    struct deadline room_due = deadline_in(ROOM_INTERVAL);
    LOCK_SCOPE(&pools->lock);

    while (!pools->stopping || !TAILQ_EMPTY(&pools->list)) {
        struct pooled_vms surplus = TAILQ_HEAD_INITIALIZER(surplus);
        struct deadline next = DEADLINE_NEVER;
        for (struct pool *pool = TAILQ_FIRST(&pools->list), *after; pool; pool = after) {
            after = TAILQ_NEXT(pool, links);
            next = deadline_earlier(next, tend(pool, &surplus));
        }

        bool holds_memory = has_ready_vms(pools);
        if (!TAILQ_EMPTY(&surplus) || (holds_memory && deadline_passed(room_due))) {
            pthread_mutex_unlock(&pools->lock);
            pooled_vms_free(&surplus);
            node_reclaim_memory(pools->node);
            pthread_mutex_lock(&pools->lock);
            room_due = deadline_in(ROOM_INTERVAL);
        } else if (!pools->stopping || !TAILQ_EMPTY(&pools->list)) {
            pthread_cond_broadcast(&pools->tended);
            condition_wait(&pools->changed, &pools->lock,
                           holds_memory ? deadline_earlier(next, room_due) : next);
        }
    }
    return NULL;
}
