/* SPACE's API, as two services for the HTTP server. openapi.json describes it.
 *
 * A request passes through space.c, which authenticates it before it looks for a route in
 * routes.c. The handler parses (parse.c), calls control/ and renders (render.c, frames.c). If it
 * fails, errors.c answers. */
#pragma once

#include "api/space/openapi.h"
#include "http/server.h"

struct control;

/* Never changes once it is made. Handlers find it as their call's context. */
struct space {
    struct control *control;
    char *attach_url_prefix; /* without a final slash; "" for relative URLs */
    struct openapi_documents documents;
};

/* `data_plane_public_url` may be NULL. */
int space_new(struct control *control, const char *data_plane_public_url, struct space **ret_space,
              struct error *error);

void space_free(struct space *space);
DEFINE_AUTO_POINTER(struct space, space_free)

struct http_service space_management_service(struct space *space);
struct http_service space_data_plane_service(struct space *space);
