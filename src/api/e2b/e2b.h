/* E2B's API: its control plane on the management listener, and on the data plane's what E2B sends
 * to a sandbox. There is no envd in a guest; the server answers in its place.
 *
 * e2b.c decides which requests are E2B's, authenticates them, and finds their route in routes.c. A
 * handler parses, calls control/ and renders. If it fails, errors.c answers. */
#pragma once

#include "api/site.h"
#include "http/exchange.h"

struct control;

#define ENVD_PORT 49983
#define INTERPRETER_PORT 49999

/* The SDKs enable features by this. */
#define ENVD_VERSION "0.6.13"

/* Handlers find it as their call's context. */
struct e2b {
    struct control *control;
    const struct site *site;
    bool network_closed; /* its callers get only what a create without a policy gets */
};

/* Each answers the request if it is one of E2B's, and returns whether it was. */
bool e2b_serve_management(struct e2b *e2b, struct http_exchange *exchange);
bool e2b_serve_data_plane(struct e2b *e2b, struct http_exchange *exchange);
