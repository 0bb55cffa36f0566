#include "http/response_parser.h"

#include "base/text.h"
#include "http/syntax.h"

#define SWITCHING_PROTOCOLS 101

static int on_name(llhttp_t *llhttp, const char *at, size_t length) {
    struct response_parser *parser = llhttp->data;
    if (!parser->head_complete)
        buffer_append(&parser->name, at, length);
    return 0;
}

static int on_value(llhttp_t *llhttp, const char *at, size_t length) {
    struct response_parser *parser = llhttp->data;
    if (!parser->head_complete)
        buffer_append(&parser->value, at, length);
    return 0;
}

static int on_header_complete(llhttp_t *llhttp) {
    struct response_parser *parser = llhttp->data;
    if (parser->head_complete)
        return 0;

    AUTO_FREE char *value = text_duplicate(buffer_text(&parser->value));
    if (++parser->header_count > RESPONSE_HEADERS_MAX ||
        !http_header_is_safe(buffer_text(&parser->name), value))
        return HPE_USER;

    /* Any other would stay on the body, where nobody expects it. */
    const char *trimmed = text_trim(value);
    if (strcasecmp(buffer_text(&parser->name), "Transfer-Encoding") == 0 &&
        strcasecmp(trimmed, "chunked") != 0)
        return HPE_USER;

    text_list_add(&parser->names, buffer_text(&parser->name));
    text_list_add(&parser->values, trimmed);
    buffer_reset(&parser->name);
    buffer_reset(&parser->value);
    return 0;
}

/* 1 tells llhttp that no body follows, whatever the headers say. */
static int on_headers_complete(llhttp_t *llhttp) {
    struct response_parser *parser = llhttp->data;
    int status = llhttp->status_code;
    bool sized = (llhttp->flags & F_CONTENT_LENGTH) && llhttp->content_length <= INT64_MAX;

    /* Only a 101 switches, though a server may advertise upgrades on any response. */
    llhttp->upgrade = false;
    parser->status = status;
    parser->continued |= status == 100;
    parser->content_length = sized ? (int64_t)llhttp->content_length : -1;
    parser->head_complete = status >= 200 || status == SWITCHING_PROTOCOLS;
    return parser->to_head || status < 200 || status == 204 || status == 304;
}

static int on_body(llhttp_t *llhttp, const char *at, size_t length) {
    struct response_parser *parser = llhttp->data;
    buffer_append(parser->body, at, length);
    return 0;
}

static int on_message_complete(llhttp_t *llhttp) {
    struct response_parser *parser = llhttp->data;
    parser->complete = parser->head_complete;
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_header_field = on_name,
    .on_header_value = on_value,
    .on_header_value_complete = on_header_complete,
    .on_headers_complete = on_headers_complete,
    .on_body = on_body,
    .on_message_complete = on_message_complete,
};

static void begin_message(struct response_parser *parser) {
    text_list_clear(&parser->names);
    text_list_clear(&parser->values);
    llhttp_init(&parser->llhttp, HTTP_RESPONSE, &callbacks);
    parser->llhttp.data = parser;
}

void response_parser_init(struct response_parser *parser, bool to_head) {
    *parser = (struct response_parser){
        .to_head = to_head,
        .name = BUFFER_WITH_LIMIT(RESPONSE_HEAD_SIZE_MAX),
        .value = BUFFER_WITH_LIMIT(RESPONSE_HEAD_SIZE_MAX),
    };
    begin_message(parser);
}

void response_parser_clear(struct response_parser *parser) {
    text_list_clear(&parser->names);
    text_list_clear(&parser->values);
    buffer_clear(&parser->name);
    buffer_clear(&parser->value);
}

static int feed_some(struct response_parser *parser, struct reader *input, struct error *error) {
    const char *start = (const char *)input->data;
    size_t room = parser->head_complete ? SIZE_MAX : RESPONSE_HEAD_SIZE_MAX - parser->head_size;
    size_t length = MIN(input->length, room);

    llhttp_errno_t status = length > 0 ? llhttp_execute(&parser->llhttp, start, length) : HPE_OK;
    if (length == 0 || parser->header_count > RESPONSE_HEADERS_MAX)
        return error_set(error, ERROR_TOO_LARGE,
                         "the response's head has more than %zu bytes or %d headers",
                         RESPONSE_HEAD_SIZE_MAX, RESPONSE_HEADERS_MAX);
    if (status != HPE_OK && status != HPE_PAUSED)
        return error_set(error, ERROR_PROTOCOL, "the response is not valid HTTP/1.1: %s",
                         llhttp_get_error_reason(&parser->llhttp));

    if (status == HPE_PAUSED)
        length = (size_t)(llhttp_get_error_pos(&parser->llhttp) - start);
    reader_take(input, length);
    if (!parser->head_complete)
        parser->head_size += length;
    if (status == HPE_PAUSED && !parser->complete)
        begin_message(parser);
    return 0;
}

int response_parser_feed(struct response_parser *parser, struct reader *input, struct buffer *body,
                         struct error *error) {
    parser->body = body;
    while (input->length > 0 && !parser->complete)
        TRY(feed_some(parser, input, error));

    if (body->failed)
        return error_set(error, ERROR_TOO_LARGE, "the response is over %zu bytes", body->limit);
    return 0;
}

int response_parser_finish(struct response_parser *parser, struct error *error) {
    if (!parser->complete)
        llhttp_finish(&parser->llhttp);
    if (!parser->complete)
        return error_set(error, ERROR_DISCONNECTED, "the connection was closed %s",
                         parser->head_complete ? "in the middle of the response"
                                               : "without a response");
    return 0;
}
