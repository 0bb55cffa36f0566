#include <sys/resource.h>
#include <sys/stat.h>

#include "api/api.h"
#include "base/file.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/endpoints.h"
#include "cli/places.h"
#include "cli/records.h"
#include "cli/serve/server.h"
#include "cli/signals.h"
#include "cli/verbs.h"
#include "control/control.h"
#include "secret/key.h"
#include "store/store.h"

/* Others may reach the files that are meant for them, but not list the rest. */
#define DATA_DIRECTORY_MODE 0711

/* SQLite takes paths of up to 512 bytes. */
#define DATA_DIRECTORY_LENGTH_MAX 400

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

static int serve(struct server *server, struct error *error) {
    const struct settings *settings = server->settings;
    TRY(prepare_listeners(settings, error));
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
    TRY(records_open(settings, &server->store, error));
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
