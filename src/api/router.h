/* Finds a request's route in a table. */
#pragma once

#include "base/error.h"
#include "base/text_list.h"

struct api_call;

/* Answers the call, or fails without having answered. */
typedef int route_handler(struct api_call *call, struct error *error);

/* A route that passes requests on has the first as its method, and the second at the end of its
 * path. That fits whatever follows, or nothing; neither it nor the query is decoded or checked. */
#define ROUTE_ANY_METHOD "*"
#define ROUTE_REST "/{path}"

enum route_flag {
    ROUTE_NEEDS_KEY = 1,    /* an Idempotency-Key */
    ROUTE_STREAMS_BODY = 2, /* the handler reads the request's body itself */

    /* Who may call a route of the admin API: with neither, only operators. For anyone else, a path
     * that starts with "/orgs/{name}" is not found unless that is their own organisation. */
    ROUTE_FOR_ADMINS = 4,  /* also an organization_admin of any organisation */
    ROUTE_FOR_MEMBERS = 8, /* anyone */

    /* Also for the admin API. */
    ROUTE_UNSCOPED = 16,     /* an operator's call runs outside any scope; nobody else's does */
    ROUTE_PLAIN_ERRORS = 32, /* they are {"error": text} */
};

/* A table of them ends with a zeroed one. */
struct route {
    const char *method; /* GET also serves HEAD */
    const char *path;   /* a segment is a word, "{name}", or, if it is the last, "{name}:action" */
    route_handler *handle;
    unsigned flags;
    int argument; /* for a handler that serves several routes */
};

/* Zeroed, it is empty. */
struct route_match {
    const struct route *route;
    struct text_list parameters; /* decoded, in the path's order */
    const char *rest;            /* for ROUTE_REST: the end of the path given, "" or from a slash */
    char allowed_methods[64];    /* set if the path exists but lacks the method: an Allow header */
};

/* `path` is still percent-encoded. An unknown one is ERROR_NOT_FOUND. A bad escape, an unknown
 * action or a wrong method is ERROR_INVALID. `match` needs clearing even then. */
int route_find(const struct route *routes, const char *method, const char *path,
               struct route_match *match, struct error *error);

void route_match_clear(struct route_match *match);
DEFINE_AUTO_VALUE(struct route_match, route_match_clear)
