/* Leads a WebSocket to a TCP port of a sandbox, as http/tunnel_protocol.h describes. */
#pragma once

#include "control/port_connection.h"
#include "http/exchange.h"

/* The port is reached first, so that a failure to is the caller's to answer. `token_protocol` is
 * the subprotocol that carried the client's token, or NULL. */
int tunnel_serve(struct control *control, struct http_exchange *exchange,
                 const struct port_address *address, const char *token_protocol,
                 struct error *error);
