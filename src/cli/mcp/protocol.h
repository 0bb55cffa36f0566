/* The Model Context Protocol, as a server that has only tools.
 *
 * Up to the revision of 2025-11-25 a client opens with "initialize". From 2026-07-28 there is no
 * handshake, and each request names its revision. Both are served, each request by its own form. */
#pragma once

#include "cli/mcp/calls.h"

/* Serves until the client has gone or a signal is pending. Calls may then still be under way. */
int mcp_serve(struct mcp_transport *transport, struct mcp_calls *calls, struct error *error);
