#include "base/buffer.h"

#include "base/memory.h"
#include "base/text.h"

uint8_t *buffer_reserve(struct buffer *buffer, size_t length) {
    if (buffer->failed || length > buffer->limit - buffer->length) {
        buffer->failed = true;
        return NULL;
    }

    size_t needed = buffer->length + length;
    if (!buffer->data || needed > buffer->capacity) {
        size_t doubled = MAX(2 * buffer->capacity, 256);
        buffer->capacity = MIN(MAX(needed, doubled), buffer->limit);
        buffer->data = memory_resize(buffer->data, buffer->capacity + 1, 1);
        buffer->data[buffer->length] = '\0';
    }
    return buffer->data + buffer->length;
}

void buffer_commit(struct buffer *buffer, size_t length) {
    if (!buffer->data || length > buffer->capacity - buffer->length)
        abort();
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length) {
    uint8_t *room = length > 0 ? buffer_reserve(buffer, length) : NULL;
    if (!room)
        return;
    memcpy(room, bytes, length);
    buffer_commit(buffer, length);
}

void buffer_append_text(struct buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_format(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_format_list(format, arguments);
    va_end(arguments);
    buffer_append_text(buffer, text);
}

void buffer_append_integer(struct buffer *buffer, uint64_t value, size_t width) {
    uint8_t bytes[sizeof value];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(value >> (8 * i));
    buffer_append(buffer, bytes, MIN(width, sizeof bytes));
}

void buffer_consume(struct buffer *buffer, size_t length) {
    length = MIN(length, buffer->length);
    if (length == 0)
        return;
    buffer->length -= length;
    memmove(buffer->data, buffer->data + length, buffer->length + 1);
}

const char *buffer_text(const struct buffer *buffer) {
    return buffer->data ? (const char *)buffer->data : "";
}

void buffer_reset(struct buffer *buffer) {
    buffer_consume(buffer, buffer->length);
    buffer->failed = false;
}

void buffer_clear(struct buffer *buffer) {
    free(buffer->data);
    *buffer = BUFFER_WITH_LIMIT(buffer->limit);
}

const uint8_t *reader_take(struct reader *reader, size_t length) {
    if (reader->failed || length > reader->length || !reader->data) {
        reader->failed = true;
        return NULL;
    }

    const uint8_t *bytes = reader->data;
    reader->data += length;
    reader->length -= length;
    return bytes;
}

uint64_t reader_take_integer(struct reader *reader, size_t width) {
    const uint8_t *bytes = reader_take(reader, width);
    uint64_t value = 0;
    for (size_t i = 0; bytes && i < MIN(width, sizeof value); i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}
