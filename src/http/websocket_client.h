/* The client's side of the WebSocket handshake. libcurl makes the connection, so proxies, trusted
 * authorities and the client's options apply as they do to client_perform(). */
#pragma once

#include "http/client.h"
#include "http/websocket.h"

struct websocket_request {
    const char *url;          /* http:// or https:// */
    struct text_list headers; /* "Name: value" */
    const char *protocol;     /* a subprotocol that the server has to agree to, or NULL */
    size_t message_max;       /* bounds what is received */
    struct deadline deadline; /* for the handshake */
    int cancel_fd;            /* for the handshake; -1 for none */
};

/* Fails as client_perform() does, and as there, a reply of any status is a success: unless it is
 * 101, `*ret_websocket` is NULL, and the reply's body says why. `options` may be NULL. The
 * WebSocket has a connection of its own, and any thread may call this. */
int websocket_connect(const struct client_options *options, const struct websocket_request *request,
                      struct client_reply *ret_reply, struct websocket **ret_websocket,
                      struct error *error);
