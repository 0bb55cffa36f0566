/* What the server's own files share. Handlers use exchange.h. */
#pragma once

#include <stdatomic.h>

#include "http/request_parser.h"
#include "http/server.h"

#define CONNECTION_BUSY INT64_MAX

/* How long a client may take over its head or a response before it can be displaced. */
#define CONNECTION_GRACE (SECOND / 4)

/* The accepting thread owns it and closes the socket. Only the atomic fields change. */
struct http_connection {
    int socket;
    const struct http_service *service;
    _Atomic int64_t displaceable_from; /* on the monotonic clock, or CONNECTION_BUSY */
    atomic_bool closing;               /* the server wants no further request served */
    atomic_bool watched;               /* as http_exchange_watch_client() asks */
};

enum response_phase {
    RESPONSE_NOT_BEGUN,
    RESPONSE_STREAMING,
    RESPONSE_SENT,
    RESPONSE_TAKEN_OVER,
    RESPONSE_FAILED,
};

enum response_framing {
    FRAMING_NO_BODY,
    FRAMING_SIZED,
    FRAMING_CHUNKED,
    FRAMING_UNTIL_CLOSE, /* HTTP/1.0 has no chunks */
};

struct http_exchange {
    struct http_connection *connection;
    struct buffer *input; /* received but not parsed; may reach into the next request */
    struct request_parser parser;
    struct buffer body_piece;

    enum response_phase phase;
    bool keep_alive;
    struct buffer headers;
    struct buffer output;

    /* Of a stream. */
    enum response_framing framing;
    uint64_t length_left; /* of a sized one: what has not been written yet */
    struct buffer held;   /* of a sized one: its last byte, until it is ended */
    int hurry_fd;         /* or -1 */
};

/* Serves requests until the connection is of no more use. */
void http_connection_serve(struct http_connection *connection);
