/* The listeners, and the file by which local clients find them. */
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/endpoints.h"
#include "cli/places.h"
#include "cli/serve/server.h"
#include "http/client_url.h"

int prepare_listeners(const struct settings *settings, struct error *error) {
    (void)settings;
    (void)error;
    return 0;
}

static void warn_if_exposed(const char *url) {
    if (!client_url_is_loopback(url))
        log_warning("%s is not a loopback address, and Berth has no TLS: tokens and output cross "
                    "the network in the clear unless a proxy encrypts them",
                    url);
}

int start_api(struct server *server, struct error *error) {
    const struct api_settings settings = {
        .listen = server->settings->listen,
        .data_listen = server->settings->data_listen,
        .data_plane_public_url = server->settings->data_public_url,
        .port_domain = server->settings->port_domain,
        .e2b_closed_network = server->settings->e2b_closed_network,
    };
    TRY(api_start(server->control, &settings, &server->api, error));

    warn_if_exposed(api_management_url(server->api));
    warn_if_exposed(api_data_plane_url(server->api));
    return 0;
}

/* On a full disk the server must still come up, since only it can delete sandboxes. */
int publish_endpoints(struct server *server, struct error *error) {
    unlinkat(server->directory, ENDPOINTS_FILE, 0);
    int result = endpoints_write(server->directory, api_management_url(server->api),
                                 api_data_plane_url(server->api), error);
    if (result < 0 && (error->system_errno == ENOSPC || error->system_errno == EDQUOT)) {
        log_warning("clients need " API_URL_VARIABLE " to find this server: %s", error->message);
        return 0;
    }
    server->endpoints = TRY(result);
    return 0;
}
