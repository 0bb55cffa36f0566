/* The two types through which wire data is touched: a bounded buffer to write to, and a reader.
 *
 * Both fail stickily. A write past the limit or a read past the end changes nothing, sets `failed`
 * and makes later calls do nothing, so a run of calls needs one check at its end. Integers are
 * little-endian. */
#pragma once

#include "base/macros.h"

struct buffer {
    uint8_t *data; /* followed by a NUL once anything was written, so it can be read as text */
    size_t length;
    size_t capacity;
    size_t limit;
    bool failed;
};

#define BUFFER_WITH_LIMIT(bytes) ((struct buffer){.limit = (bytes)})

void buffer_append(struct buffer *buffer, const void *bytes, size_t length);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_append_integer(struct buffer *buffer, uint64_t value, size_t width);

/* Room for `length` more bytes, or NULL. buffer_commit() then says how many were filled. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t length);
void buffer_commit(struct buffer *buffer, size_t length);

/* Drops bytes from the front. */
void buffer_consume(struct buffer *buffer, size_t length);

/* The content as text; "" when empty. */
const char *buffer_text(const struct buffer *buffer);

/* Both empty the buffer and forget a failure; the first keeps the memory for reuse. */
void buffer_reset(struct buffer *buffer);
void buffer_clear(struct buffer *buffer);
DEFINE_AUTO_VALUE(struct buffer, buffer_clear)

struct reader {
    const uint8_t *data;
    size_t length; /* what is left */
    bool failed;
};

/* The next `length` bytes, or NULL. */
const uint8_t *reader_take(struct reader *reader, size_t length);
uint64_t reader_take_integer(struct reader *reader, size_t width);
