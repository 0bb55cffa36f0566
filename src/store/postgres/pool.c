#include "store/postgres/pool.h"

void link_pool_start(struct link_pool *pool, const char *url, unsigned size) {
    *pool = (struct link_pool){.url = url, .lock = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&pool->places, 0, size);
}

static void close_idle(struct link_pool *pool, int64_t unused_since) {
    size_t closed = 0;
    while (closed < pool->idle_count && pool->idle[closed].since <= unused_since)
        link_free(pool->idle[closed++].link);
    pool->idle_count -= closed;
    memmove(pool->idle, pool->idle + closed, pool->idle_count * sizeof *pool->idle);
}

void link_pool_clear(struct link_pool *pool) {
    close_idle(pool, INT64_MAX);
    sem_destroy(&pool->places);
}

int link_pool_await(sem_t *places, int64_t asked_at, struct error *error) {
    int64_t at = asked_at + LINK_PATIENCE;
    struct timespec until = {at / SECOND, at % SECOND * 1000000};
    while (sem_clockwait(places, CLOCK_MONOTONIC, &until) < 0)
        if (errno != EINTR)
            return error_set(error, ERROR_UNAVAILABLE,
                             "the database is unavailable: all connections to it are busy");
    return 0;
}

static int take_idle(struct link_pool *pool, int64_t asked_at, struct link **ret_link,
                     struct error *error) {
    LOCK_SCOPE(&pool->lock);

    /* Those who waited behind one that got no answer need not wait as long again. */
    if (pool->unreachable_at > asked_at)
        return error_set(error, ERROR_UNAVAILABLE,
                         "the database is unavailable: it does not answer");

    while (pool->idle_count > 0) {
        struct link *link = pool->idle[--pool->idle_count].link;
        if (!link_is_stale(link)) {
            *ret_link = link;
            return 1;
        }
        link_free(link);
    }
    return 0;
}

static int take_any(struct link_pool *pool, int64_t asked_at, struct link **ret_link,
                    struct error *error) {
    if (TRY(take_idle(pool, asked_at, ret_link, error)))
        return 1;

    struct deadline slow = deadline_in(LINK_PATIENCE / 2);
    int result = link_open(pool->url, ret_link, error);
    if (result < 0 && deadline_passed(slow)) {
        LOCK_SCOPE(&pool->lock);
        pool->unreachable_at = clock_monotonic();
    }
    return result;
}

int link_pool_take(struct link_pool *pool, int64_t asked_at, struct link **ret_link,
                   struct error *error) {
    TRY(link_pool_await(&pool->places, asked_at, error));
    int result = take_any(pool, asked_at, ret_link, error);
    if (result < 0)
        sem_post(&pool->places);
    return result;
}

void link_pool_give(struct link_pool *pool, struct link *link) {
    LOCK_SCOPE(&pool->lock);
    int64_t now = clock_monotonic();
    if (link->silent)
        pool->unreachable_at = now;

    /* What ended one has most likely ended the others. */
    close_idle(pool, link->lost ? now : now - POOL_IDLE_MAX);
    if (link->lost)
        link_free(link);
    else
        pool->idle[pool->idle_count++] = (struct idle_link){link, now};
    sem_post(&pool->places);
}
