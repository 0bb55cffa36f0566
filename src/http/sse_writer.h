/* Server-sent events. They gather in a batch, which goes out in one write when it is flushed. */
#pragma once

#include "http/exchange.h"

#define SSE_NO_ID (-1)
#define SSE_BATCH_SIZE_MAX (4 * MIB)

/* Proxies close connections that are quiet for long. */
#define SSE_KEEP_ALIVE_INTERVAL (15 * SECOND)

struct sse_writer {
    struct http_exchange *exchange;
    struct buffer batch;
    size_t data_start;              /* where the open event's data begins in the batch */
    struct deadline keep_alive_due; /* when the caller should next call sse_writer_flush() */
};

/* Begins a 200 response, whose head goes out with the first flush. */
struct sse_writer sse_writer_begin(struct http_exchange *exchange);

/* Opens an event, and returns the buffer to which its data is to be appended. The name and the data
 * are one line each: a line break in either fails the next flush, and nothing of it is sent. */
struct buffer *sse_writer_open_event(struct sse_writer *writer, const char *name, int64_t id);
void sse_writer_close_event(struct sse_writer *writer);

/* Sends the batch. If that is empty and a keep-alive is due, sends a comment. */
int sse_writer_flush(struct sse_writer *writer, struct error *error);

/* Sends the batch and ends the response. */
void sse_writer_end(struct sse_writer *writer);

void sse_writer_clear(struct sse_writer *writer);
DEFINE_AUTO_VALUE(struct sse_writer, sse_writer_clear)
