/* SPACE's API, on both listeners. The files in openapi/ describe it.
 *
 * A request passes through space.c, which authenticates it before it looks for a route in
 * routes.c. The handler parses (parse.h), calls control/ and renders (render.h, frames.h). If it
 * fails, errors.c answers. */
#pragma once

#include <stdatomic.h>

#include "api/site.h"
#include "api/space/errors.h"
#include "api/space/openapi.h"

struct control;

#define PUBLIC_PORTS_PATH "/ports/"

/* Handlers find it as their call's context. Only the atomic members change once it is made. */
struct space {
    struct control *control;
    const struct site *site;
    struct openapi_documents documents;
    struct route *admin_routes;
    atomic_uint feed_count;
    atomic_uint stranger_count; /* of WebSockets that have yet to show a token */
};

int space_new(struct control *control, const struct site *site, struct space **ret_space,
              struct error *error);

void space_free(struct space *space);
DEFINE_AUTO_POINTER(struct space, space_free)

void space_serve(struct space *space, enum plane plane, struct http_exchange *exchange);

/* Answers a request that the HTTP server could not make sense of. */
void space_refuse(struct space *space, enum plane plane, struct http_exchange *exchange, int status,
                  const struct error *reason);
