/* A TCP connection, carried in the binary messages of a WebSocket.
 *
 * The server closes the WebSocket normally once its side has no more to send. With the subprotocol
 * TUNNEL_HALF_CLOSE, an empty message ends the direction that it travels in, and the WebSocket is
 * closed once both have ended. Any other close, or none, means that bytes may have been lost. */
#pragma once

#include "base/macros.h"

#define TUNNEL_HALF_CLOSE "berth.half-close"
#define TUNNEL_MESSAGE_MAX MIB
