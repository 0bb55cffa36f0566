/* The receiving side of a connection, and its life from request to request. */
#include "http/connection.h"

#include <sys/socket.h>

#include "base/io.h"

#define INPUT_SIZE (16 * KIB)
#define RESPONSE_HEADERS_SIZE_MAX (128 * KIB)
#define OUTPUT_SIZE_MAX (64 * MIB)

static void exchange_clear(struct http_exchange *exchange) {
    request_parser_clear(&exchange->parser);
    buffer_clear(&exchange->headers);
    buffer_clear(&exchange->output);
}

DEFINE_AUTO_VALUE(struct http_exchange, exchange_clear)

const struct http_request *http_exchange_request(const struct http_exchange *exchange) {
    return &exchange->parser.request;
}

int http_exchange_socket(const struct http_exchange *exchange) {
    return exchange->connection->socket;
}

/* Unlike io_receive(), gives up at the deadline even if bytes keep coming. */
static int receive(struct http_connection *connection, struct buffer *input,
                   struct deadline deadline, struct error *error) {
    if (deadline_passed(deadline))
        return error_set(error, ERROR_TIMED_OUT, "timed out");
    return io_receive(connection->socket, input, INPUT_SIZE, NULL, deadline, error);
}

static int read_head(struct http_exchange *exchange, struct deadline deadline,
                     struct error *error) {
    while (!TRY(request_parser_read_head(&exchange->parser, exchange->input, error)))
        TRY(error_wrap(receive(exchange->connection, exchange->input, deadline, error), error,
                       "the request's headers did not arrive"));
    return 0;
}

int http_read_body(struct http_exchange *exchange, struct buffer *body, struct error *error) {
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    struct http_connection *connection = exchange->connection;
    struct request_parser *parser = &exchange->parser;
    struct deadline deadline = deadline_in(connection->service->limits.body_time);

    if (parser->body_complete)
        return 0;
    if (parser->content_length > body->limit - body->length)
        return error_set(error, ERROR_TOO_LARGE, "the request body is larger than %zu bytes",
                         body->limit);

    if (TAKE(parser->expects_continue, false) && exchange->phase == RESPONSE_NOT_BEGUN)
        TRY(io_send(connection->socket, go_on, sizeof go_on - 1, NULL, deadline, error));

    while (!TRY(request_parser_read_body(parser, exchange->input, body, error)))
        TRY(error_wrap(receive(connection, exchange->input, deadline, error), error,
                       "the request's body did not arrive"));
    return 0;
}

int http_read_error_status(const struct error *error) {
    if (error->code == ERROR_TIMED_OUT)
        return 408;
    return error->code == ERROR_TOO_LARGE ? 413 : 400;
}

/* Closing a socket with unread input resets it, and the client may then lose the response. */
static void linger(struct http_connection *connection, struct buffer *input) {
    struct deadline deadline = deadline_in(connection->service->limits.linger_time);

    shutdown(connection->socket, SHUT_WR);
    do
        buffer_reset(input);
    while (receive(connection, input, deadline, NULL) > 0);
}

/* Returns whether the connection may carry another request. */
static bool serve_request(struct http_connection *connection, struct buffer *input,
                          struct deadline head_deadline) {
    const struct http_service *service = connection->service;
    AUTO(exchange_clear) struct http_exchange exchange = {
        .connection = connection,
        .input = input,
        .headers = BUFFER_WITH_LIMIT(RESPONSE_HEADERS_SIZE_MAX),
        .output = BUFFER_WITH_LIMIT(OUTPUT_SIZE_MAX),
    };
    request_parser_init(&exchange.parser);

    struct error error;
    int result = read_head(&exchange, head_deadline, &error);
    if (result == -ERROR_DISCONNECTED || connection->closing)
        return false;

    connection->displaceable_from = CONNECTION_BUSY;
    if (result < 0) {
        int status = result == -ERROR_TOO_LARGE ? 431 : http_read_error_status(&error);
        exchange.parser.wants_keep_alive = false;
        service->refuse(&exchange, status, &error, service->context);
    } else {
        service->handle(&exchange, service->context);
    }
    if (exchange.phase == RESPONSE_NOT_BEGUN)
        http_respond(&exchange, 500, NULL, NULL, 0);

    if (exchange.phase == RESPONSE_SENT && exchange.keep_alive)
        return true;

    connection->displaceable_from = clock_monotonic() + CONNECTION_GRACE;
    if (exchange.phase != RESPONSE_FAILED)
        linger(connection, input);
    return false;
}

void http_connection_serve(struct http_connection *connection) {
    const struct http_limits *limits = &connection->service->limits;
    AUTO(buffer_clear) struct buffer input = BUFFER_WITH_LIMIT(INPUT_SIZE);

    /* A client that has sent nothing expects nothing, so it is closed without a 408. */
    struct deadline head_deadline = deadline_in(limits->head_time);
    if (receive(connection, &input, head_deadline, NULL) < 0)
        return;

    while (serve_request(connection, &input, head_deadline)) {
        connection->displaceable_from = clock_monotonic();
        if (input.length == 0 &&
            receive(connection, &input, deadline_in(limits->idle_time), NULL) < 0)
            return;
        head_deadline = deadline_in(limits->head_time);
    }
}
