/* What a handshake hands over to make a WebSocket. */
#pragma once

#include "http/websocket.h"

/* Neither function waits, and they are never called at once. */
struct websocket_transport {
    int socket;
    bool is_client;

    /* As io_send_available() and io_receive_available(). */
    int (*send)(const struct websocket_transport *transport, struct buffer *output,
                struct error *error);
    int (*receive)(const struct websocket_transport *transport, struct buffer *input,
                   struct error *error);

    void (*free_context)(void *context); /* may be NULL */
    void *context;
};

/* Takes the transport's context over, even if it fails. `early` arrived with the handshake. */
int websocket_new(const struct websocket_transport *transport, const struct reader *early,
                  size_t message_max, struct websocket **ret_websocket, struct error *error);
