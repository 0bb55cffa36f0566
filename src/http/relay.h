/* Passes a request on to another Berth server, over TLS, and its response back.
 *
 * Both go as they came, and in both directions at once: nothing waits for a whole body. A 101 turns
 * the connection into a tunnel. What is cut on one side is cut on the other. The upstream is
 * trusted; only the headers that belong to one connection are left out. */
#pragma once

#include "base/text_list.h"
#include "http/exchange.h"
#include "http/tls.h"

#define RELAY_CONNECT_TIME (3 * SECOND)

/* For the upstream's host to acknowledge something. It is probed while nothing is sent. */
#define RELAY_VANISH_TIME (12 * SECOND)

#define RELAY_CHECK_INTERVAL (1 * SECOND)

/* Connections that are kept for the next request. Any number of threads may use it. */
struct relay_pool;

struct relay_pool *relay_pool_new(void);
void relay_pool_free(struct relay_pool *pool);
DEFINE_AUTO_POINTER(struct relay_pool, relay_pool_free)

struct http_upstream {
    const char *address; /* IPV4:PORT or [IPV6]:PORT */
    const char *name;    /* that its certificate must have */
    struct tls_context *tls;
    struct relay_pool *pool; /* may be NULL; used with one `tls` only */
    int64_t vanish_time;     /* 0 for RELAY_VANISH_TIME */

    struct text_list headers; /* "Name: value"; each replaces the client's of that name */

    /* The request's body, if the caller has read all of it already; otherwise NULL. */
    const struct buffer *body;

    /* If set, it is asked every RELAY_CHECK_INTERVAL, on the caller's thread. */
    bool (*is_wanted)(void *context);
    void *context;
};

/* Headers that were added to the exchange give way to the upstream's, once its response begins.
 * A client that leaves is no failure.
 *   ERROR_UNAVAILABLE   there was no connection to be had. Nothing of the request was consumed or
 *                       sent, and it may be relayed again
 * After any other, the request may have had its effect. The caller answers, unless
 * http_response_has_begun(); then the response is cut when the handler returns.
 *   ERROR_DISCONNECTED  the upstream hung up, or its host has vanished
 *   ERROR_INTERRUPTED   it is no longer wanted, or this server is stopping
 *   ERROR_INVALID       the request's body is malformed
 *   ERROR_PROTOCOL      the response is */
int http_relay(struct http_exchange *exchange, const struct http_upstream *upstream,
               struct error *error);
