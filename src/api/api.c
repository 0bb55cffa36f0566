#include "api/api.h"

#include "api/space/space.h"
#include "base/memory.h"
#include "base/text.h"

struct api {
    struct space *space;
    struct http_server *management;
    struct http_server *data_plane;
};

int api_start(struct control *control, const struct api_settings *settings, struct api **ret_api,
              struct error *error) {
    AUTO(api_free) struct api *api = NEW(struct api);
    TRY(space_new(control, settings->data_plane_public_url, settings->port_domain, &api->space,
                  error));

    struct http_service management = space_management_service(api->space);
    TRY(error_wrap(http_server_start(settings->listen, &management, &api->management, error), error,
                   "management API"));

    struct http_service data_plane = space_data_plane_service(api->space);
    TRY(error_wrap(http_server_start(settings->data_listen, &data_plane, &api->data_plane, error),
                   error, "data plane"));
    api->space->data_plane_origin = text_duplicate(api_data_plane_url(api));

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
    free(api);
}
