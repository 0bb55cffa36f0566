/* A feed: server-sent events on the management listener, such as a sandbox's metrics. */
#pragma once

#include "api/call.h"
#include "http/sse_writer.h"

/* Each holds a connection, so half of the listener's are kept for other requests. */
#define FEEDS_MAX 512

/* Zeroed, it can be cleared. */
struct feed {
    struct api_call *call;
    struct sse_writer writer;
};

/* Begins the response, unless there are too many feeds. */
int feed_begin(struct feed *feed, struct api_call *call, struct error *error);

/* Takes over `data`. `id` may be SSE_NO_ID. */
void feed_add(struct feed *feed, const char *name, int64_t id, json_t *data);

/* Sends what was added, or a keep-alive if one is due. ERROR_DISCONNECTED if the client has gone,
 * or asked only for the head. */
int feed_flush(struct feed *feed, struct error *error);

/* `failure` may be NULL; otherwise it becomes a last event, "error". But ERROR_DISCONNECTED cuts
 * the response short, by which a client knows that it may resume. */
void feed_end(struct feed *feed, const struct error *failure);

void feed_clear(struct feed *feed);
DEFINE_AUTO_VALUE(struct feed, feed_clear)
