#include <grp.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "api/api.h"
#include "base/file.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/endpoints.h"
#include "cli/places.h"
#include "cli/signals.h"
#include "cli/verbs.h"
#include "control/control.h"
#include "http/client_url.h"
#include "secret/key.h"
#include "store/store.h"

/* Others may reach the files that are meant for them, but not list the rest. */
#define DATA_DIRECTORY_MODE 0711

/* SQLite takes paths of up to 512 bytes. */
#define DATA_DIRECTORY_LENGTH_MAX 400

struct server {
    const struct settings *settings;
    int signals;
    int directory;
    int endpoints;
    struct operator_egress egress;
    struct node *node;
    struct store *store;
    struct control *control;
    struct api *api;
};

static int raise_descriptor_limit(struct error *error) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return error_system(error, "cannot read the limit on open files");

    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
        return error_system(error, "cannot raise the limit on open files");
    return 0;
}

static int open_data_directory(const char *path, struct error *error) {
    if (strlen(path) > DATA_DIRECTORY_LENGTH_MAX)
        return error_set(error, ERROR_INVALID,
                         "--data-dir is %zu bytes long; choose one of at most %d", strlen(path),
                         DATA_DIRECTORY_LENGTH_MAX);

    mode_t mask = umask(0);
    int result = directory_make(AT_FDCWD, path, DATA_DIRECTORY_MODE, error);
    umask(mask);
    return error_wrap(result, error, "--data-dir");
}

/* The file decides, so editing or removing it revokes the token that it had. */
static int provide_admin_token(const struct server *server, struct error *error) {
    struct token token;
    int result = endpoints_read_token(server->settings->node.data_directory, &token, error);
    if (result == -ERROR_NOT_FOUND) {
        token = token_generate(TOKEN_MANAGEMENT);
        AUTO_FREE char *line = text_format("%s\n", token.text);
        result = file_replace(server->directory, TOKEN_FILE, line, strlen(line), 0600, FILE_DURABLE,
                              error);
    }
    TRY(result);
    return control_set_admin_token(server->control, &token, error);
}

static int share_system_token(const struct server *server, struct error *error) {
    if (geteuid() != 0 || !text_equal(server->settings->node.data_directory, SYSTEM_DATA_DIRECTORY))
        return 0;
    const struct group *group = getgrnam(SYSTEM_GROUP);
    if (!group)
        return 0;

    AUTO_CLOSE int fd = TRY(file_open(server->directory, TOKEN_FILE, O_RDONLY | O_NOFOLLOW, error));
    if (fchown(fd, 0, group->gr_gid) < 0 || fchmod(fd, 0640) < 0)
        return error_system(error, "cannot let the group " SYSTEM_GROUP " read the token");
    return 0;
}

static void warn_if_exposed(const char *url) {
    if (!client_url_is_loopback(url))
        log_warning("%s is not a loopback address, and Berth has no TLS: tokens and output cross "
                    "the network in the clear unless a proxy encrypts them",
                    url);
}

static int start_api(struct server *server, struct error *error) {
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
static int publish_endpoints(struct server *server, struct error *error) {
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

static int serve(struct server *server, struct error *error) {
    const struct settings *settings = server->settings;
    TRY(operator_egress_read(&settings->egress, &server->egress, error));
    if (settings->registry_ca && access(settings->registry_ca, R_OK) < 0)
        return error_system(error, "--registry-ca: cannot read %s", settings->registry_ca);

    struct node_settings node = settings->node;
    node.egress = server->egress.settings;

    AUTO(key_clear) struct key key = {0};
    const struct control_settings limits = {
        .max_sandboxes = settings->max_sandboxes,
        .max_snapshots = settings->max_snapshots,
        .displace_after = settings->displace_after,
        .registries = {server->egress.settings, settings->local_registries, settings->registry_ca},
        .egress_profiles = server->egress.profiles,
        .seed_network_policy = server->egress.seed_policy,
        .credential_refresh = settings->credential_refresh,
        .builds = settings->builds,
        .key = &key,
    };
    const char *path = settings->node.data_directory;

    server->signals = TRY(signals_open(false, error));
    TRY(raise_descriptor_limit(error));

    /* Nothing is written in the directory before the node holds its lock. */
    server->directory = TRY(open_data_directory(path, error));
    TRY(node_open(&node, &server->node, error));
    TRY(key_open(path, &key, error));
    TRY(store_open(path, &server->store, error));
    TRY(control_new(server->store, server->node, &limits, &server->control, error));
    TRY(provide_admin_token(server, error));
    TRY(share_system_token(server, error));

    /* Listening comes before the slow part, so that a busy port is reported at once. */
    TRY(start_api(server, error));
    TRY(publish_endpoints(server, error));
    TRY(node_prepare(server->node, server->signals, error));
    TRY(control_start(server->control, error));

    log_info("ready: the API is at %s, the data plane at %s, and the token in %s/" TOKEN_FILE,
             api_management_url(server->api), api_data_plane_url(server->api), path);
    return io_wait(server->signals, POLLIN, DEADLINE_NEVER, error);
}

/* Takes down as much as serve() got to set up. */
static int stop(struct server *server, struct error *error) {
    /* Without the lock, the file is another server's. It goes before the ports are free for others
     * to take, since clients send the token to them. */
    if (server->node)
        unlinkat(server->directory, ENDPOINTS_FILE, 0);
    close_fd(&server->endpoints);

    if (server->control)
        control_drain(server->control);
    api_free(server->api);
    control_free(server->control);

    int result = 0;
    if (server->node && server->settings->ephemeral)
        result = error_wrap(node_end_all_vms(server->node, error), error, "ending the VMs");

    node_free(server->node);
    store_free(server->store);
    operator_egress_clear(&server->egress);
    close_fd(&server->directory);
    close_fd(&server->signals);
    return result;
}

static int perform_serve(const struct settings *settings) {
    struct server server = {.settings = settings, .signals = -1, .directory = -1, .endpoints = -1};
    struct error error = {0};
    int status = EXIT_SUCCESS;

    int result = serve(&server, &error);
    bool asked_to_stop = result == -ERROR_INTERRUPTED && signals_take(server.signals) != 0;
    if (result < 0 && !asked_to_stop) {
        log_error("%s", error.message);
        status = EXIT_FAILURE;
    }

    if (stop(&server, &error) < 0) {
        log_error("%s", error.message);
        status = EXIT_FAILURE;
    }
    return status;
}

const struct verb serve_verbs[] = {
    {
        .name = "serve",
        .summary = "Serve the API and run sandboxes on this host",
        .notes =
            "The first start builds seed:latest and writes an admin token to DIR/token.\n"
            "SIGTERM stops the server; sandboxes keep running, and the next one adopts them.\n",
        .example = "berth serve --data-dir /srv/berth",
        .groups = SETTINGS_SERVER,
        .perform = perform_serve,
    },
    {0},
};
