#include "http/sse_parser.h"

#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct sse_parser sse_parser_begin(size_t limit, sse_callback *deliver, void *context) {
    return (struct sse_parser){
        .deliver = deliver,
        .context = context,
        .line = BUFFER_WITH_LIMIT(limit),
        .name = BUFFER_WITH_LIMIT(limit),
        .data = BUFFER_WITH_LIMIT(limit),
        .id = BUFFER_WITH_LIMIT(limit),
    };
}

static int end_event(struct sse_parser *parser, struct error *error) {
    if (parser->data.length > 0) {
        /* Each line of data was given a line feed, which the last does not keep. */
        AUTO_FREE char *data = text_from_bytes(parser->data.data, parser->data.length - 1);
        const struct sse_event event = {
            .name = parser->name.length > 0 ? buffer_text(&parser->name) : "message",
            .data = data,
            .id = parser->id.length > 0 ? buffer_text(&parser->id) : NULL,
        };
        TRY(parser->deliver(parser->context, &event, error));
    }

    buffer_reset(&parser->name);
    buffer_reset(&parser->data);
    buffer_reset(&parser->id);
    return 0;
}

/* The line's value if it is of that field, and otherwise NULL. */
static const char *field_value(const char *line, const char *field) {
    const char *rest = text_after(line, field);
    if (!rest || *rest == '\0')
        return rest;
    return text_after(rest, ": ") ?: text_after(rest, ":");
}

static void replace_text(struct buffer *buffer, const char *text) {
    buffer_reset(buffer);
    buffer_append_text(buffer, text);
}

static int end_line(struct sse_parser *parser, struct error *error) {
    const char *line = buffer_text(&parser->line);
    if (!TAKE(parser->past_first_line, true))
        line = text_after(line, BYTE_ORDER_MARK) ?: line;
    if (*line == '\0')
        return end_event(parser, error);

    /* Comments and other fields are passed over. */
    const char *value = NULL;
    if ((value = field_value(line, "event"))) {
        replace_text(&parser->name, value);
    } else if ((value = field_value(line, "id"))) {
        replace_text(&parser->id, value);
    } else if ((value = field_value(line, "data"))) {
        buffer_append_text(&parser->data, value);
        buffer_append_text(&parser->data, "\n");
    }

    if (parser->data.failed)
        return error_set(error, ERROR_TOO_LARGE, "an event is over %zu bytes", parser->data.limit);
    return 0;
}

static size_t length_before_break(const struct reader *input) {
    const uint8_t *feed = memchr(input->data, '\n', input->length);
    size_t length = feed ? (size_t)(feed - input->data) : input->length;
    const uint8_t *carriage_return = memchr(input->data, '\r', length);
    return carriage_return ? (size_t)(carriage_return - input->data) : length;
}

int sse_parser_feed(struct sse_parser *parser, const void *bytes, size_t length,
                    struct error *error) {
    if (length > 0 && memchr(bytes, '\0', length))
        return error_set(error, ERROR_PROTOCOL, "the event stream has a NUL in it");

    for (struct reader input = {.data = bytes, .length = length}; input.length > 0;) {
        if (TAKE(parser->after_carriage_return, false) && input.data[0] == '\n') {
            reader_take(&input, 1);
            continue;
        }

        size_t part = length_before_break(&input);
        buffer_append(&parser->line, reader_take(&input, part), part);
        if (parser->line.failed)
            return error_set(error, ERROR_TOO_LARGE, "a line of the event stream is over %zu bytes",
                             parser->line.limit);
        if (input.length == 0)
            break;

        parser->after_carriage_return = reader_take_integer(&input, 1) == '\r';
        TRY(end_line(parser, error));
        buffer_reset(&parser->line);
    }
    return 0;
}

void sse_parser_clear(struct sse_parser *parser) {
    buffer_clear(&parser->line);
    buffer_clear(&parser->name);
    buffer_clear(&parser->data);
    buffer_clear(&parser->id);
}
