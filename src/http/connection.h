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
};

enum response_phase {
    RESPONSE_NOT_BEGUN,
    RESPONSE_STREAMING,
    RESPONSE_SENT,
    RESPONSE_FAILED,
};

struct http_exchange {
    struct http_connection *connection;
    struct buffer *input; /* received but not parsed; may reach into the next request */
    struct request_parser parser;

    enum response_phase phase;
    bool keep_alive;
    struct buffer headers;
    struct buffer output;
};

/* Serves requests until the connection is of no more use. */
void http_connection_serve(struct http_connection *connection);
