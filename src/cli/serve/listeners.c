/* The listeners, and the file by which local clients find them. */
#include "base/file.h"
#include "base/log.h"
#include "base/log_json.h"
#include "base/text.h"
#include "cli/client/endpoints.h"
#include "cli/places.h"
#include "cli/serve/server.h"
#include "http/listener.h"

/* It is loaded before there is a server, and lasts as long as the process. */
static struct tls_context *public_tls;

static void report_failed_renewal(const struct error *reason) {
    log_warning("renewing the TLS certificate: %s", reason->message);
}

static int load_certificate(const struct settings *settings, struct error *error) {
    if (!settings->tls_certificate || !settings->tls_key)
        return error_set(error, ERROR_INVALID,
                         "--tls-cert and --tls-key go together; %s is missing",
                         settings->tls_key ? "--tls-cert" : "--tls-key");

    const struct tls_files files = {settings->tls_certificate, settings->tls_key,
                                    report_failed_renewal};
    return error_wrap(tls_context_from_files(&files, &public_tls, error), error,
                      "--tls-cert and --tls-key");
}

static int check_plain_listener(const struct settings *settings, const char *flag,
                                const char *address, struct error *error) {
    if (!http_address_is_exposed(address))
        return 0;
    if (!settings->allow_plaintext)
        return error_set(
            error, ERROR_INVALID,
            "%s %s is not a loopback address, so tokens would cross the network in the "
            "clear; give --tls-cert and --tls-key, or --allow-plaintext if a proxy in "
            "front has TLS",
            flag, address);

    log_warning("%s %s is not a loopback address and has no TLS: tokens and output cross the "
                "network in the clear unless a proxy encrypts them",
                flag, address);
    return 0;
}

int prepare_listeners(const struct settings *settings, struct error *error) {
    if (text_equal(settings->log_format, "json") && !settings->check)
        log_json_enable();

    if (settings->tls_certificate || settings->tls_key)
        return load_certificate(settings, error);
    if (role_of(settings) == SERVER_WORKER)
        return 0;
    TRY(check_plain_listener(settings, "--listen", settings->listen, error));
    return check_plain_listener(settings, "--data-listen", settings->data_listen, error);
}

int start_api(struct server *server, struct error *error) {
    struct api_settings settings = {
        .listen = server->settings->listen,
        .data_listen = server->settings->data_listen,
        .tls = public_tls,
        .data_plane_public_url = server->settings->data_public_url,
        .port_domain = server->settings->port_domain,
        .e2b_closed_network = server->settings->e2b_closed_network,

        /* Every worker would report the same figures as the replicas. */
        .counted_store = server->role == SERVER_WORKER ? NULL : server->store,
    };
    connect_members(server, &settings);
    return api_start(server->control, &settings, &server->api, error);
}

/* On a full disk the server must still come up, since only it can delete sandboxes. */
int publish_endpoints(struct server *server, struct error *error) {
    unlinkat(server->directory, ENDPOINTS_FILE, 0);
    unlinkat(server->directory, PUBLIC_KEY_FILE, 0);
    int result =
        public_tls ? tls_context_publish_key(public_tls, server->directory, PUBLIC_KEY_FILE, error)
                   : 0;
    if (result >= 0)
        result = endpoints_write(server->directory, api_management_url(server->api),
                                 api_data_plane_url(server->api), error);
    if (result < 0 && (error->system_errno == ENOSPC || error->system_errno == EDQUOT)) {
        log_warning("clients need " API_URL_VARIABLE " to find this server: %s", error->message);
        return 0;
    }
    server->endpoints = TRY(result);
    return 0;
}
