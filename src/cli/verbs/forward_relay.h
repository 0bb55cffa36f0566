/* The client's end of http/tunnel_protocol.h: carries a local TCP connection over a WebSocket. */
#pragma once

#include "http/websocket.h"

/* Returns once both directions have ended. If it fails, bytes may have been lost, and closing the
 * socket will reset it. ERROR_INTERRUPTED if `stop_fd` becomes readable, or the local peer leaves.
 */
int forward_relay(int socket, struct websocket *websocket, int stop_fd, struct error *error);
