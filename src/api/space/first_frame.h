/* WebSockets whose attach token comes in their first frame. */
#pragma once

#include "api/call.h"

/* Accepts the WebSocket, authenticates the session by its `attach` frame, and runs the route's
 * handler with `call->websocket` set. From the handshake on, a failure is sent as frames. */
int space_serve_after_first_frame(struct api_call *call, const struct session_id *id,
                                  struct error *error);
