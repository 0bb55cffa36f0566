#include "wire/frame.h"

#include <endian.h>
#include <string.h>

#define FRAME_MAGIC 0x00b7
#define FRAME_TRAILER 0xa5

int frame_parse(const uint8_t *bytes, size_t length, struct frame *ret_frame, size_t *ret_used,
                struct error *error) {
    size_t padding = 0;
    while (padding < length && bytes[padding] == 0)
        padding++;
    *ret_used = padding;
    if (length - padding < FRAME_HEADER_SIZE)
        return 0;

    struct reader reader = {.data = bytes + padding, .length = length - padding};
    struct frame frame = {0};
    uint64_t magic = reader_take_integer(&reader, 2);
    frame.type = (uint16_t)reader_take_integer(&reader, 2);
    frame.channel = (uint32_t)reader_take_integer(&reader, 4);
    frame.length = reader_take_integer(&reader, 4);
    if (magic != FRAME_MAGIC || frame.length > FRAME_PAYLOAD_MAX) {
        *ret_used += 1;
        return error_set(error, ERROR_PROTOCOL, "bytes that are not a frame");
    }

    frame.payload = reader_take(&reader, frame.length);
    uint64_t trailer = reader_take_integer(&reader, 1);
    if (reader.failed)
        return 0;

    *ret_used = length - reader.length;
    if (trailer != FRAME_TRAILER)
        return error_set(error, ERROR_PROTOCOL, "a frame that was cut short");
    *ret_frame = frame;
    return 1;
}

size_t frame_begin(struct buffer *buffer, uint16_t type, uint32_t channel) {
    size_t start = buffer->length;
    buffer_append_integer(buffer, FRAME_MAGIC, 2);
    buffer_append_integer(buffer, type, 2);
    buffer_append_integer(buffer, channel, 4);
    buffer_append_integer(buffer, 0, 4);
    return start;
}

void frame_end_lacking(struct buffer *buffer, size_t start, size_t lacking) {
    size_t length = buffer->length - start - FRAME_HEADER_SIZE + lacking;
    if (buffer->failed || length > FRAME_PAYLOAD_MAX) {
        buffer->failed = true;
        return;
    }

    uint32_t encoded = htole32((uint32_t)length);
    memcpy(buffer->data + start + FRAME_HEADER_SIZE - sizeof encoded, &encoded, sizeof encoded);
    buffer_append_integer(buffer, FRAME_TRAILER, 1);
}

void frame_end(struct buffer *buffer, size_t start) {
    frame_end_lacking(buffer, start, 0);
}

void frame_append(struct buffer *buffer, const struct frame *frame) {
    size_t start = frame_begin(buffer, frame->type, frame->channel);
    buffer_append(buffer, frame->payload, frame->length);
    frame_end(buffer, start);
}
