/* What is kept of each request: its count and duration, and in a JSON log one line. A request is
 * known by its route's template. Its path, query and headers may hold secrets, and are left out. */
#pragma once

#include "api/space/errors.h"

/* Runs `serve` as one request. Meanwhile header_request_id() gives this thread one id, which its
 * lines in the log carry too. `given_id` is NULL unless a replica has chosen that id. */
void observe_request(struct http_exchange *exchange, enum plane plane, const char *given_id,
                     void (*serve)(void *context), void *context);

/* Each adds to what is known of this thread's request, if it has one. */

/* `path` is the end of the request's path that `route` fits. What comes before is a fixed base. */
void observe_route(const struct route *route, const char *path);

/* For a request that no table has a route for. `name` is a constant, and yields to a route. */
void observe_kind(const char *name);

/* The organisation of the scope that the thread is in, if it is in one. */
void observe_organisation(void);
