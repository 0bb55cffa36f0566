/* The sending side of a connection. */
#include <time.h>

#include "base/io.h"
#include "base/text.h"
#include "http/connection.h"

static const struct {
    int status;
    const char *phrase;
} phrases[] = {
    {200, "OK"},
    {201, "Created"},
    {202, "Accepted"},
    {204, "No Content"},
    {400, "Bad Request"},
    {401, "Unauthorized"},
    {403, "Forbidden"},
    {404, "Not Found"},
    {405, "Method Not Allowed"},
    {408, "Request Timeout"},
    {409, "Conflict"},
    {412, "Precondition Failed"},
    {413, "Content Too Large"},
    {415, "Unsupported Media Type"},
    {422, "Unprocessable Content"},
    {429, "Too Many Requests"},
    {431, "Request Header Fields Too Large"},
    {500, "Internal Server Error"},
    {502, "Bad Gateway"},
    {503, "Service Unavailable"},
};

static const char *phrase_of(int status) {
    for (size_t i = 0; i < ARRAY_SIZE(phrases); i++)
        if (phrases[i].status == status)
            return phrases[i].phrase;
    return "";
}

static bool header_is_safe(const char *name, const char *value) {
    static const char name_characters[] =
        "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

    for (const uint8_t *byte = (const uint8_t *)value; *byte; byte++)
        if ((*byte < ' ' && *byte != '\t') || *byte == 0x7f)
            return false;
    return *name && !name[strspn(name, name_characters)];
}

void http_add_header(struct http_exchange *exchange, const char *name, const char *value) {
    if (header_is_safe(name, value))
        buffer_append_format(&exchange->headers, "%s: %s\r\n", name, value);
    else
        exchange->headers.failed = true;
}

static void append_date(struct buffer *output) {
    time_t now = clock_wall() / SECOND;
    struct tm parts;
    char line[64];

    if (gmtime_r(&now, &parts) &&
        strftime(line, sizeof line, "Date: %a, %d %b %Y %H:%M:%S GMT\r\n", &parts) > 0)
        buffer_append_text(output, line);
}

/* Everything but the header that frames the body, and the empty line. */
static void append_head(struct http_exchange *exchange, int status) {
    const struct request_parser *parser = &exchange->parser;
    struct buffer *output = &exchange->output;

    exchange->keep_alive =
        parser->wants_keep_alive && parser->body_complete && !exchange->connection->closing;

    buffer_append_format(output, "HTTP/1.1 %d %s\r\n", status, phrase_of(status));
    append_date(output);
    buffer_append(output, exchange->headers.data, exchange->headers.length);
    if (!exchange->keep_alive)
        buffer_append_text(output, "Connection: close\r\n");
    else if (parser->is_http_1_0)
        buffer_append_text(output, "Connection: keep-alive\r\n");
}

static bool wants_body(const struct http_exchange *exchange) {
    return !text_equal(exchange->parser.request.method ?: "", "HEAD");
}

/* Sends the output, and moves on to `next` if that works. */
static int flush(struct http_exchange *exchange, int64_t time_limit, enum response_phase next,
                 struct error *error) {
    struct buffer *output = &exchange->output;

    exchange->phase = RESPONSE_FAILED;
    if (output->failed)
        return error_set(error, ERROR_INTERNAL, "the response is larger than %zu bytes",
                         output->limit);
    TRY(io_send(exchange->connection->socket, output->data, output->length, NULL,
                deadline_in(time_limit), error));

    buffer_reset(output);
    exchange->phase = next;
    return 0;
}

void http_respond(struct http_exchange *exchange, int status, const char *content_type,
                  const void *body, size_t length) {
    struct http_connection *connection = exchange->connection;
    if (exchange->phase != RESPONSE_NOT_BEGUN)
        return;

    if (content_type)
        http_add_header(exchange, "Content-Type", content_type);
    if (exchange->headers.failed) {
        buffer_reset(&exchange->headers);
        status = 500;
        length = 0;
    }

    append_head(exchange, status);
    if (status != 204)
        buffer_append_format(&exchange->output, "Content-Length: %zu\r\n", length);
    buffer_append_text(&exchange->output, "\r\n");
    if (status != 204 && wants_body(exchange))
        buffer_append(&exchange->output, body, length);

    connection->displaceable_from = clock_monotonic() + CONNECTION_GRACE;
    flush(exchange, connection->service->limits.response_time, RESPONSE_SENT, NULL);
}

void http_stream_begin(struct http_exchange *exchange, int status, const char *content_type) {
    http_add_header(exchange, "Content-Type", content_type);
    if (exchange->headers.failed)
        http_respond(exchange, 500, NULL, NULL, 0);
    if (exchange->phase != RESPONSE_NOT_BEGUN)
        return;

    /* HTTP/1.0 has no chunks: there the body ends with the connection. */
    bool chunked = !exchange->parser.is_http_1_0;
    if (!chunked)
        exchange->parser.wants_keep_alive = false;

    append_head(exchange, status);
    buffer_append_text(&exchange->output, chunked ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
    exchange->phase = RESPONSE_STREAMING;
}

static int send_piece(struct http_exchange *exchange, const void *bytes, size_t length,
                      enum response_phase next, struct error *error) {
    struct buffer *output = &exchange->output;
    if (exchange->phase != RESPONSE_STREAMING)
        return error_set(error, ERROR_DISCONNECTED, "the response has ended");

    if (wants_body(exchange) && exchange->parser.is_http_1_0) {
        buffer_append(output, bytes, length);
    } else if (wants_body(exchange)) {
        if (length > 0) {
            buffer_append_format(output, "%zx\r\n", length);
            buffer_append(output, bytes, length);
            buffer_append_text(output, "\r\n");
        }
        if (next == RESPONSE_SENT)
            buffer_append_text(output, "0\r\n\r\n");
    }
    return flush(exchange, exchange->connection->service->limits.stream_write_time, next, error);
}

int http_stream_write(struct http_exchange *exchange, const void *bytes, size_t length,
                      struct error *error) {
    return send_piece(exchange, bytes, length, RESPONSE_STREAMING, error);
}

void http_stream_end(struct http_exchange *exchange, const void *last_bytes, size_t length) {
    send_piece(exchange, last_bytes, length, RESPONSE_SENT, NULL);
}
