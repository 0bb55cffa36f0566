/* Passes one HTTP request, or a WebSocket, to a port of a sandbox, for whichever API found the
 * port.
 *
 * The guest is given a connection of its own for each request, and a head that is written anew. Its
 * response is parsed by its keeper and framed anew. So it can neither make the client read one
 * response as two, nor see any part of the client's next request. Bodies stream both ways at once.
 * Only a 101 to a request for a WebSocket turns the connection into a tunnel. */
#pragma once

#include "control/port_connection.h"
#include "http/exchange.h"

struct proxy_plan {
    struct port_address address;
    const char *path; /* for the guest: starts with a slash, and is still percent-encoded */

    /* What the client's path has before that, on an origin that all sandboxes share; there, pages
     * are kept apart as proxy_headers.h says. NULL if the port has its origin to itself. */
    const char *prefix;

    bool secure;                /* the client used HTTPS, to a proxy in front */
    const char *token_protocol; /* the subprotocol that carried the client's token, or NULL */

    /* If set, the port speaks Chromium's DevTools protocol, and the WebSocket URLs that it lists
     * are made to start with this one, which has no slash at its end. */
    const char *debugger_url;

    /* Each of these may be NULL. */
    const char *host;                    /* the Host that the guest is given */
    const char *const *withheld_headers; /* names, and then NULL */
    const char *added_header;            /* "Name: value" */
};

/* If it fails before the response has begun, the caller answers. */
int proxy_serve(struct control *control, struct http_exchange *exchange,
                const struct proxy_plan *plan, struct error *error);
