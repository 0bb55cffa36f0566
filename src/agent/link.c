#include "agent/link.h"

#include "agent/transport.h"
#include "base/log.h"

#define READ_SIZE (64 * KIB)
#define ROOM (32 * KIB)
#define COPIED_MAX (64 * KIB) /* up to here, a copy is preferred to two more writes */

/* The room, one large message on top of it, and a FAILURE on every channel. */
#define OUTPUT_MAX (ROOM + FRAME_SIZE_MAX + WIRE_CHANNELS_MAX * KIB)

static void (*deliver)(const struct frame *frame);
static struct buffer input = {.limit = FRAME_SIZE_MAX + READ_SIZE};
static struct buffer output = {.limit = OUTPUT_MAX};
static size_t written; /* of `output`; cheaper than moving the rest down after every write */

static void deliver_frames(void) {
    size_t parsed = 0;
    for (int result = 1; result != 0;) {
        struct frame frame;
        size_t used = 0;
        result = frame_parse(input.data + parsed, input.length - parsed, &frame, &used, NULL);
        parsed += used;
        if (result > 0)
            deliver(&frame);
    }
    buffer_consume(&input, parsed);
}

static void receive(void) {
    for (;;) {
        /* There is always room: what deliver_frames() leaves is less than a frame. */
        size_t count = transport_read(buffer_reserve(&input, READ_SIZE), READ_SIZE);
        if (count == 0)
            return;
        buffer_commit(&input, count);
        deliver_frames();
    }
}

static void start_afresh(void) {
    buffer_reset(&input);
    link_drop_unsent();
}

int link_open(const char *kind, void (*on_frame)(const struct frame *frame), struct error *error) {
    deliver = on_frame;
    struct transport_callbacks callbacks = {.on_ready = receive, .on_replaced = start_afresh};
    return transport_open(kind, callbacks, error);
}

/* Returns how many of the bytes the transport has taken. */
static size_t write_some(const uint8_t *bytes, size_t length) {
    size_t done = 0;
    for (size_t step = 1; step > 0 && done < length; done += step)
        step = transport_write(bytes + done, length - done);
    return done;
}

/* Makes the same frame as message_append(), but copies only what the transport leaves. */
static void send_stream_data(uint32_t channel, struct wire_bytes data) {
    frame_append_header(&output, MESSAGE_STREAM_DATA, channel, sizeof(uint32_t) + data.length);
    buffer_append_integer(&output, data.length, sizeof(uint32_t));
    if (output.failed)
        return;

    size_t sent = link_flush() ? write_some(data.data, data.length) : 0;
    buffer_append(&output, data.data + sent, data.length - sent);
    frame_append_trailer(&output);
}

void link_send(uint32_t channel, const struct message *message) {
    if (message->type == MESSAGE_STREAM_DATA && message->stream_data.data.length > COPIED_MAX)
        send_stream_data(channel, message->stream_data.data);
    else
        message_append(&output, channel, message);

    if (output.failed) {
        log_warning("the host keeps asking without reading; dropping its replies");
        link_drop_unsent();
    }
}

bool link_has_room(void) {
    return output.length < ROOM;
}

bool link_flush(void) {
    if (written < output.length)
        written += write_some(output.data + written, output.length - written);
    if (written < output.length)
        return false;

    link_drop_unsent();
    return true;
}

void link_drop_unsent(void) {
    buffer_reset(&output);
    written = 0;
}
