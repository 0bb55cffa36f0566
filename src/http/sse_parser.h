/* Reads Server-Sent Events from bytes that arrive in pieces of any size. An event that a cut stream
 * leaves unfinished is never delivered, and neither is its id. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Valid during the callback. */
struct sse_event {
    const char *name; /* "message" if it has none */
    const char *data;
    const char *id; /* NULL unless this event has one */
};

/* A negative result stops the parser, and becomes that of sse_parser_feed(). */
typedef int sse_callback(void *context, const struct sse_event *event, struct error *error);

struct sse_parser {
    sse_callback *deliver;
    void *context;
    struct buffer line;
    struct buffer name;
    struct buffer data;
    struct buffer id;
    bool past_first_line;
    bool after_carriage_return;
};

/* `limit` bounds a line, and the data of one event. */
struct sse_parser sse_parser_begin(size_t limit, sse_callback *deliver, void *context);

/* Passing the limit is ERROR_TOO_LARGE, and a NUL is ERROR_PROTOCOL. After any failure, the parser
 * may only be cleared. */
int sse_parser_feed(struct sse_parser *parser, const void *bytes, size_t length,
                    struct error *error);

void sse_parser_clear(struct sse_parser *parser);
DEFINE_AUTO_VALUE(struct sse_parser, sse_parser_clear)
