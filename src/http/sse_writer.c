#include "http/sse_writer.h"

#include <inttypes.h>
#include <string.h>

struct sse_writer sse_writer_begin(struct http_exchange *exchange) {
    http_add_header(exchange, "Cache-Control", "no-cache");
    http_add_header(exchange, "X-Accel-Buffering", "no"); /* or nginx holds events back */
    http_stream_begin(exchange, 200, "text/event-stream");

    return (struct sse_writer){
        .exchange = exchange,
        .batch = BUFFER_WITH_LIMIT(SSE_BATCH_SIZE_MAX),
        .keep_alive_due = deadline_in(SSE_KEEP_ALIVE_INTERVAL),
    };
}

static bool is_one_line(const void *bytes, size_t length) {
    return !memchr(bytes, '\n', length) && !memchr(bytes, '\r', length);
}

struct buffer *sse_writer_open_event(struct sse_writer *writer, const char *name, int64_t id) {
    struct buffer *batch = &writer->batch;

    if (!is_one_line(name, strlen(name)))
        batch->failed = true;
    if (id != SSE_NO_ID)
        buffer_append_format(batch, "id: %" PRId64 "\n", id);
    buffer_append_format(batch, "event: %s\ndata: ", name);

    writer->data_start = batch->length;
    return batch;
}

void sse_writer_close_event(struct sse_writer *writer) {
    struct buffer *batch = &writer->batch;

    if (!is_one_line(buffer_text(batch) + writer->data_start, batch->length - writer->data_start))
        batch->failed = true;
    buffer_append_text(batch, "\n\n");
}

int sse_writer_flush(struct sse_writer *writer, struct error *error) {
    struct buffer *batch = &writer->batch;
    if (batch->failed)
        return error_set(error, ERROR_INTERNAL, "an event is too large or has a line break");

    if (batch->length == 0 && !deadline_passed(writer->keep_alive_due))
        return 0;
    if (batch->length == 0)
        buffer_append_text(batch, ": keep-alive\n\n");

    TRY(http_stream_write(writer->exchange, batch->data, batch->length, error));
    buffer_reset(batch);
    writer->keep_alive_due = deadline_in(SSE_KEEP_ALIVE_INTERVAL);
    return 0;
}

void sse_writer_end(struct sse_writer *writer) {
    if (!writer->batch.failed)
        http_stream_end(writer->exchange, writer->batch.data, writer->batch.length);
}

void sse_writer_clear(struct sse_writer *writer) {
    buffer_clear(&writer->batch);
}
