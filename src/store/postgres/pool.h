/* A process's links. They are made when needed and closed when unused, since many processes share
 * one server. */
#pragma once

#include <semaphore.h>

#include "base/thread.h"
#include "store/postgres/link.h"

#define POOL_LINKS_MAX 16

/* Transactions can wait for locks, and must leave some links to queries. */
#define POOL_TRANSACTIONS_MAX 12

#define POOL_IDLE_MAX (10 * SECOND)

struct link_pool {
    const char *url;
    sem_t places;

    pthread_mutex_t lock; /* guards the rest */
    struct idle_link {
        struct link *link;
        int64_t since;
    } idle[POOL_LINKS_MAX]; /* the longest unused first */
    size_t idle_count;
    int64_t unreachable_at; /* when the server was last waited for in vain */
};

/* `url` must outlive it. */
void link_pool_start(struct link_pool *pool, const char *url, unsigned size);
void link_pool_clear(struct link_pool *pool);

/* For a caller that has been waiting since `asked_at`, on the monotonic clock. Returns whether the
 * link has been used before, and so may be dead without showing it. */
int link_pool_take(struct link_pool *pool, int64_t asked_at, struct link **ret_link,
                   struct error *error);

/* The link must have nothing queued, and no transaction unless it is lost. */
void link_pool_give(struct link_pool *pool, struct link *link);

/* Takes one of `places`, waiting no longer than a link would. */
int link_pool_await(sem_t *places, int64_t asked_at, struct error *error);
