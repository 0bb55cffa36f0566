#include "agent/link.h"

#include "agent/transport.h"
#include "base/log.h"

#define READ_SIZE (64 * KIB)
#define ROOM (32 * KIB)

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
    struct transport_callbacks callbacks = {.on_readable = receive, .on_replaced = start_afresh};
    return transport_open(kind, callbacks, error);
}

/* Returns how many of the bytes the transport has taken. */
static size_t write_some(const uint8_t *bytes, size_t length) {
    size_t done = 0;
    for (size_t step = 1; step > 0 && done < length; done += step)
        step = transport_write(bytes + done, length - done);
    return done;
}

/* Of the loans, only what the transport leaves is copied. */
static void send_with_loans(const struct loans *loans) {
    size_t first = loans->items[0].position;
    AUTO(buffer_clear) struct buffer rest = BUFFER_WITH_LIMIT(FRAME_SIZE_MAX);
    buffer_append(&rest, output.data + first, output.length - first);
    output.length = first;

    for (size_t i = 0; i < loans->count && !output.failed; i++) {
        const struct loan *loan = &loans->items[i];
        size_t sent = link_flush() ? write_some(loan->bytes.data, loan->bytes.length) : 0;
        buffer_append(&output, loan->bytes.data + sent, loan->bytes.length - sent);

        size_t next = i + 1 < loans->count ? loans->items[i + 1].position : first + rest.length;
        buffer_append(&output, rest.data + (loan->position - first), next - loan->position);
    }
}

void link_send(uint32_t channel, const struct message *message) {
    struct loans loans;
    message_append_lending(&output, channel, message, &loans);
    if (loans.count > 0 && !output.failed)
        send_with_loans(&loans);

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
