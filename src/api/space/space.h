/* SPACE's API, as two services for the HTTP server. The files in openapi/ describe it.
 *
 * A request passes through space.c, which authenticates it before it looks for a route in
 * routes.c. The handler parses (parse.h), calls control/ and renders (render.h, frames.h). If it
 * fails, errors.c answers. */
#pragma once

#include <stdatomic.h>

#include "api/space/openapi.h"
#include "http/server.h"

struct control;

/* Handlers find it as their call's context. Only the atomic members change once it is made. */
struct space {
    struct control *control;
    char *attach_url_prefix; /* without a final slash; "" for relative URLs */
    struct openapi_documents documents;
    char *port_domain;               /* NULL unless one was named */
    char *_Atomic data_plane_origin; /* NULL until it listens */
    atomic_uint feed_count;
    atomic_uint stranger_count; /* of WebSockets that have yet to show a token */
};

/* `data_plane_public_url` and `port_domain` may be NULL. */
int space_new(struct control *control, const char *data_plane_public_url, const char *port_domain,
              struct space **ret_space, struct error *error);

void space_free(struct space *space);
DEFINE_AUTO_POINTER(struct space, space_free)

struct http_service space_management_service(struct space *space);
struct http_service space_data_plane_service(struct space *space);
