#include "api/api.h"

#include "api/e2b/e2b.h"
#include "api/space/space.h"
#include "base/memory.h"
#include "base/text.h"
#include "http/server.h"

/* Each stream holds one for as long as its process runs. */
#define DATA_PLANE_CONNECTIONS_MAX 4096

struct api {
    struct site site;
    struct space *space;
    struct e2b e2b;
    struct http_server *management;
    struct http_server *data_plane;
};

static void handle_management(struct http_exchange *exchange, void *context) {
    struct api *api = context;
    if (!e2b_serve_management(&api->e2b, exchange))
        space_serve(api->space, PLANE_MANAGEMENT, exchange);
}

static void handle_data_plane(struct http_exchange *exchange, void *context) {
    struct api *api = context;
    if (!e2b_serve_data_plane(&api->e2b, exchange))
        space_serve(api->space, PLANE_DATA, exchange);
}

static void refuse_management(struct http_exchange *exchange, int status,
                              const struct error *reason, void *context) {
    space_refuse(((struct api *)context)->space, PLANE_MANAGEMENT, exchange, status, reason);
}

static void refuse_data_plane(struct http_exchange *exchange, int status,
                              const struct error *reason, void *context) {
    space_refuse(((struct api *)context)->space, PLANE_DATA, exchange, status, reason);
}

int api_start(struct control *control, const struct api_settings *settings, struct api **ret_api,
              struct error *error) {
    AUTO(api_free) struct api *api = NEW(struct api);
    TRY(site_init(&api->site, settings->data_plane_public_url, settings->port_domain, error));
    TRY(space_new(control, &api->site, &api->space, error));
    api->e2b = (struct e2b){
        .control = control, .site = &api->site, .network_closed = settings->e2b_closed_network};

    struct http_service management = {handle_management, refuse_management, api,
                                      HTTP_DEFAULT_LIMITS};
    TRY(error_wrap(http_server_start(settings->listen, &management, &api->management, error), error,
                   "management API"));

    struct http_service data_plane = {handle_data_plane, refuse_data_plane, api,
                                      HTTP_DEFAULT_LIMITS};
    data_plane.limits.connections = DATA_PLANE_CONNECTIONS_MAX;
    TRY(error_wrap(http_server_start(settings->data_listen, &data_plane, &api->data_plane, error),
                   error, "data plane"));
    api->site.origin = text_duplicate(api_data_plane_url(api));

    *ret_api = TAKE_POINTER(api);
    return 0;
}

const char *api_management_url(const struct api *api) {
    return http_server_origin(api->management);
}

const char *api_data_plane_url(const struct api *api) {
    return http_server_origin(api->data_plane);
}

void api_free(struct api *api) {
    if (!api)
        return;

    /* Neither goes on accepting while the other is waited for. */
    http_server_stop(api->management);
    http_server_stop(api->data_plane);

    http_server_free(api->management);
    http_server_free(api->data_plane);
    space_free(api->space);
    site_clear(&api->site);
    free(api);
}
