/* Big-endian integers, as DNS and TLS have them, for the buffers of base/. */
#pragma once

#include "base/buffer.h"

static inline uint32_t reader_take_big(struct reader *reader, size_t width) {
    const uint8_t *bytes = reader_take(reader, width);
    uint32_t value = 0;
    for (size_t i = 0; bytes && i < width; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* Takes a length of `width` bytes and then that many bytes. A failure shows in both readers. */
static inline struct reader reader_take_counted(struct reader *reader, size_t width) {
    size_t length = reader_take_big(reader, width);
    const uint8_t *bytes = reader_take(reader, length);
    return (struct reader){bytes, bytes ? length : 0, !bytes};
}

static inline void buffer_append_big(struct buffer *buffer, uint32_t value, size_t width) {
    while (width-- > 0)
        buffer_append_integer(buffer, value >> (8 * width), 1);
}
