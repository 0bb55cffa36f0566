#include "api/space/space.h"

#include "api/admin/admin.h"
#include "api/call.h"
#include "api/space/data_plane.h"
#include "api/space/errors.h"
#include "api/space/port_urls.h"
#include "api/space/routes.h"
#include "base/memory.h"
#include "base/text.h"

/* Each stream holds one for as long as its process runs. */
#define DATA_PLANE_CONNECTIONS_MAX 4096

static bool is_http_url(const char *url) {
    for (const char *c = url; *c; c++)
        if (*c <= ' ' || *c > '~' || *c == '?' || *c == '#')
            return false;

    const char *host = text_after(url, "http://") ?: text_after(url, "https://");
    return host && *host && *host != '/';
}

int space_new(struct control *control, const char *data_plane_public_url, const char *port_domain,
              struct space **ret_space, struct error *error) {
    const char *url = data_plane_public_url ?: "";
    if (*url && !is_http_url(url))
        return error_set(error, ERROR_INVALID,
                         "the data plane's public URL is \"%s\"; write it like "
                         "https://data.example.com, with no query",
                         url);

    if (port_domain)
        TRY(port_urls_check_domain(port_domain, error));

    size_t length = strlen(url);
    while (length > 0 && url[length - 1] == '/')
        length--;

    AUTO(space_free) struct space *space = NEW(struct space);
    space->control = control;
    space->attach_url_prefix = text_from_bytes(url, length);
    space->port_domain = text_duplicate(port_domain);
    TRY(openapi_documents_load(&space->documents, error));

    *ret_space = TAKE_POINTER(space);
    return 0;
}

void space_free(struct space *space) {
    if (!space)
        return;

    free(space->attach_url_prefix);
    free(space->port_domain);
    free(space->data_plane_origin);
    openapi_documents_clear(&space->documents);
    free(space);
}

/* What follows `base` in the request's path, or NULL if the path is not under it. */
static const char *path_under(const struct api_call *call, const char *base) {
    const char *rest = text_after(call->request->path, base);
    return rest && (*rest == '/' || !*rest) ? rest : NULL;
}

static int serve_open(struct api_call *call, const struct route *routes, struct error *error) {
    TRY(api_call_route(call, routes, call->request->path, error));
    return call->match.route->handle(call, error);
}

static int serve_management(struct api_call *call, struct error *error) {
    if (api_call_answer_preflight(call))
        return 0;

    const char *admin_path = path_under(call, ADMIN_BASE);
    if (admin_path)
        return admin_serve(call, admin_path, error);

    const char *path = path_under(call, "/v1") ?: path_under(call, "/api/v1");
    if (!path)
        return serve_open(call, space_management_open_routes, error);

    TRY(api_call_authenticate(call, error));
    TRY(api_call_route(call, space_management_routes, path, error));

    /* A body that the handler ignores is read too, so that the connection stays usable. */
    if (!(call->match.route->flags & ROUTE_STREAMS_BODY))
        TRY(api_call_read_body(call, error));
    return call->match.route->handle(call, error);
}

static int serve_data_plane(struct api_call *call, struct error *error) {
    if (TRY(space_serve_public_port(call, error)) || api_call_answer_preflight(call))
        return 0;

    const char *path = path_under(call, "/v1");
    if (path)
        return space_serve_session(call, path, error);
    return serve_open(call, space_data_plane_open_routes, error);
}

static void handle(struct http_exchange *exchange, struct space *space, enum plane plane) {
    AUTO(api_call_clear) struct api_call call = api_call_begin(exchange, space->control, space);
    struct error error = {0};
    if ((plane == PLANE_DATA ? serve_data_plane : serve_management)(&call, &error) >= 0)
        return;

    /* A response that is left unfinished is cut, which the client can tell. */
    if (!http_response_has_begun(exchange))
        space_reply_error(&call, plane, &error);
    else if (error.code == ERROR_INTERNAL)
        api_call_log(&call, &error);
}

static void refuse(struct http_exchange *exchange, struct space *space, enum plane plane,
                   int status, const struct error *reason) {
    AUTO(api_call_clear) struct api_call call = api_call_begin(exchange, space->control, space);

    call.refusal_status = status;
    space_reply_error(&call, plane, reason);
}

static void handle_management(struct http_exchange *exchange, void *space) {
    handle(exchange, space, PLANE_MANAGEMENT);
}

static void handle_data_plane(struct http_exchange *exchange, void *space) {
    handle(exchange, space, PLANE_DATA);
}

static void refuse_management(struct http_exchange *exchange, int status,
                              const struct error *reason, void *space) {
    refuse(exchange, space, PLANE_MANAGEMENT, status, reason);
}

static void refuse_data_plane(struct http_exchange *exchange, int status,
                              const struct error *reason, void *space) {
    refuse(exchange, space, PLANE_DATA, status, reason);
}

struct http_service space_management_service(struct space *space) {
    return (struct http_service){handle_management, refuse_management, space, HTTP_DEFAULT_LIMITS};
}

struct http_service space_data_plane_service(struct space *space) {
    struct http_limits limits = HTTP_DEFAULT_LIMITS;
    limits.connections = DATA_PLANE_CONNECTIONS_MAX;
    return (struct http_service){handle_data_plane, refuse_data_plane, space, limits};
}
