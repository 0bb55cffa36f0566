/* The server's side of the WebSocket handshake. */
#pragma once

#include "http/exchange.h"
#include "http/websocket.h"

/* The subprotocols that a client offers are the http_request_header_items() of this. */
#define WEBSOCKET_PROTOCOL_HEADER "Sec-WebSocket-Protocol"

/* Whether the request asks for a WebSocket, rightly or not. */
bool websocket_is_requested(const struct http_request *request);

/* ERROR_INVALID, saying what is amiss, unless websocket_accept() would take the request. For a
 * handler that wants to know before it does any work. */
int websocket_check_request(struct http_exchange *exchange, struct error *error);

/* Answers 101. If the request is refused as above, nothing has been sent. `protocol` is one that
 * the client offered, or NULL; browsers hang up if they offered some and none is chosen.
 * `message_max` bounds what is received. The handler frees the WebSocket before it returns.
 *
 * When the server stops, receiving fails as if the client had gone, and there is still a moment in
 * which to send a close. http_exchange_is_stopping() tells the two apart. */
int websocket_accept(struct http_exchange *exchange, const char *protocol, size_t message_max,
                     struct websocket **ret_websocket, struct error *error);
