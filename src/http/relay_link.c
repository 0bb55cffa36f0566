#include "http/relay_link.h"

#include "base/io.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "http/listener.h"

#define POOL_SIZE_MAX 256

/* Well within the time after which the upstream closes an idle connection. */
#define POOL_IDLE_TIME (20 * SECOND)

struct relay_pool {
    pthread_mutex_t lock;
    struct relay_link *links; /* the most recently used first */
};

void relay_link_free(struct relay_link *link) {
    if (!link)
        return;

    tls_stream_clear(&link->stream);
    close_fd(&link->socket);
    free(link->destination);
    free(link);
}

static void free_from(struct relay_link **place) {
    while (*place)
        relay_link_free(TAKE(*place, (*place)->next));
}

struct relay_pool *relay_pool_new(void) {
    struct relay_pool *pool = NEW(struct relay_pool);
    pthread_mutex_init(&pool->lock, NULL);
    return pool;
}

void relay_pool_free(struct relay_pool *pool) {
    if (!pool)
        return;

    free_from(&pool->links);
    free(pool);
}

void relay_link_keep(struct relay_pool *pool, struct relay_link *link) {
    if (!pool) {
        relay_link_free(link);
        return;
    }

    LOCK_SCOPE(&pool->lock);
    link->expires = deadline_in(POOL_IDLE_TIME);
    link->next = pool->links;
    pool->links = link;

    struct relay_link **place = &link->next;
    for (size_t kept = 1; *place && kept < POOL_SIZE_MAX && !deadline_passed((*place)->expires);
         kept++)
        place = &(*place)->next;
    free_from(place);
}

/* One that has anything to say between two requests has been closed. */
static bool is_usable(const struct relay_link *link) {
    return !deadline_passed(link->expires) &&
           io_wait(link->socket, POLLIN | POLLRDHUP, deadline_in(0), NULL) == -ERROR_TIMED_OUT;
}

static struct relay_link *take_kept(struct relay_pool *pool, const char *destination) {
    LOCK_SCOPE(&pool->lock);
    for (struct relay_link **place = &pool->links; *place;) {
        struct relay_link *link = *place;
        if (!text_equal(link->destination, destination)) {
            place = &link->next;
            continue;
        }

        *place = link->next;
        if (is_usable(link))
            return link;
        relay_link_free(link);
    }
    return NULL;
}

static int dial(struct relay_link *link, const struct http_upstream *upstream,
                struct error *error) {
    struct deadline deadline = deadline_in(RELAY_CONNECT_TIME);
    link->socket = TRY(
        http_dial(upstream->address, upstream->vanish_time ?: RELAY_VANISH_TIME, deadline, error));
    return tls_stream_connect(&link->stream, upstream->tls, link->socket, upstream->name, deadline,
                              error);
}

int relay_link_open(const struct http_upstream *upstream, struct relay_link **ret_link,
                    struct error *error) {
    AUTO_FREE char *destination = text_format("%s at %s", upstream->name, upstream->address);
    *ret_link = upstream->pool ? take_kept(upstream->pool, destination) : NULL;
    if (*ret_link)
        return 0;

    AUTO(relay_link_free) struct relay_link *link = NEW(struct relay_link);
    link->socket = -1;
    link->destination = TAKE_POINTER(destination);

    struct error cause;
    if (dial(link, upstream, &cause) < 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot reach %s: %s", link->destination,
                         cause.message);
    *ret_link = TAKE_POINTER(link);
    return 0;
}
