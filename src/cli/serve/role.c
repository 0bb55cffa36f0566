/* What --role asks of the settings and of the data directory. */
#include "api/cluster/dispatcher.h"
#include "api/rate_limits.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/serve/server.h"
#include "node/archives.h"
#include "secret/cluster_identity.h"
#include "vmm/lease.h"

#define NODE_ID_FILE "node-id"

/* From the first start as a worker until it has joined: the directory was a single host's. */
#define HEIR_MARK "was-single-host"

#define LEASE_SECONDS_MIN 2
#define LEASE_SECONDS_MAX 3600

enum server_role role_of(const struct settings *settings) {
    if (text_equal(settings->role, "single"))
        return SERVER_SINGLE;
    return text_equal(settings->role, "api") ? SERVER_API : SERVER_WORKER;
}

static bool is_wildcard(const char *address) {
    return text_after(address, "0.0.0.0:") || text_after(address, "[::]:");
}

static bool has_port_zero(const char *address) {
    return text_equal(strrchr(address, ':') ?: "", ":0");
}

static int check_worker(const struct settings *settings, struct error *error) {
    if (!settings->s3_url)
        return error_set(
            error, ERROR_INVALID,
            "--role worker needs --s3-url, through which sandboxes move between nodes");
    if (is_wildcard(settings->cluster_address ?: settings->cluster_listen) ||
        (settings->cluster_address && has_port_zero(settings->cluster_address)))
        return error_set(error, ERROR_INVALID,
                         "--role worker needs --cluster-address, such as 10.0.0.5:8070: the "
                         "replicas cannot connect to %s",
                         settings->cluster_address ?: settings->cluster_listen);
    if (settings->lease < LEASE_SECONDS_MIN || settings->lease > LEASE_SECONDS_MAX)
        return error_set(error, ERROR_INVALID, "--lease must be from 2s to 1h");
    if (settings->node_name && strlen(settings->node_name) > NODE_NAME_MAX)
        return error_set(error, ERROR_INVALID, "--node-name must be at most %d bytes",
                         NODE_NAME_MAX);
    return 0;
}

int check_role(const struct settings *settings, struct error *error) {
    enum server_role role = role_of(settings);
    if (role != SERVER_WORKER && settings->drain_on_stop)
        return error_set(error, ERROR_INVALID, "--drain-on-stop is for --role worker");
    if (role == SERVER_SINGLE && settings->s3_url)
        return error_set(error, ERROR_INVALID,
                         "--s3-url is for --role worker; a single host keeps all in --data-dir");
    if (role == SERVER_SINGLE)
        return 0;

    if (!settings->database_url)
        return error_set(error, ERROR_INVALID, "--role %s needs DATABASE_URL", settings->role);
    if (!settings->key_file)
        return error_set(error, ERROR_INVALID,
                         "--role %s needs --key-file, the same for all members; make one with "
                         "\"openssl rand -hex 32\"",
                         settings->role);
    return role == SERVER_WORKER ? check_worker(settings, error) : 0;
}

static int identify(struct server *server, struct error *error) {
    int directory = server->directory;
    if (!file_exists(directory, NODE_ID_FILE)) {
        if (file_exists(directory, "sandboxes"))
            TRY(file_replace(directory, HEIR_MARK, "", 0, 0600, FILE_DURABLE, error));
        AUTO_FREE char *line = text_format("%s\n", node_id_generate().text);
        TRY(file_replace(directory, NODE_ID_FILE, line, strlen(line), 0644, FILE_DURABLE, error));
    }

    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(KIB);
    TRY(file_read(directory, NODE_ID_FILE, &text, error));
    AUTO_FREE char *line = text_duplicate(buffer_text(&text));
    server->cluster.was_single_host = file_exists(directory, HEIR_MARK);
    return error_wrap(node_id_parse(text_trim(line), &server->cluster.id, error), error,
                      "%s/" NODE_ID_FILE, server->settings->node.data_directory);
}

static int become_worker(struct server *server, struct error *error) {
    const struct settings *settings = server->settings;
    struct cluster_settings *cluster = &server->cluster;
    if (!settings->node_name && gethostname(server->host_name, sizeof server->host_name - 1) < 0)
        return error_system(error, "cannot read the host's name; give --node-name");

    cluster->name = settings->node_name ?: server->host_name;
    cluster->lease_duration = settings->lease * SECOND;
    cluster->publishes_seed = settings->node.refresh_images;
    TRY(identify(server, error));
    return lease_open(settings->node.data_directory, &cluster->lease, error);
}

/* Its VMs may be paused because their sandboxes run elsewhere. */
int check_directory_role(const struct settings *settings, struct error *error) {
    const char *path = settings->node.data_directory;
    AUTO_FREE char *mark = text_format("%s/" NODE_ID_FILE, path);
    if (role_of(settings) != SERVER_WORKER && file_exists(AT_FDCWD, mark))
        return error_set(error, ERROR_CONFLICT,
                         "%s is a worker's; add --role worker, or choose another --data-dir", path);
    return 0;
}

int take_role(struct server *server, struct error *error) {
    const struct node_settings *settings = &server->settings->node;
    const char *path = settings->data_directory;
    server->cluster.runtime = text_equal(settings->runtime, "auto") ? "" : settings->runtime;
    server->lease_path = text_format("%s/" LEASE_FILE, path);
    if (server->role == SERVER_WORKER)
        return become_worker(server, error);

    TRY(check_directory_role(server->settings, error));
    server->cluster.is_replica = server->role == SERVER_API;
    return server->role == SERVER_SINGLE ? lease_waive(path, error) : 0;
}

int open_archive(struct server *server, struct error *error) {
    const struct settings *settings = server->settings;
    AUTO(key_clear) struct key key = key_derive(&server->key, "archive");
    struct archive_settings wanted = {settings->s3_url, settings->s3_region, settings->s3_ca, {0}};
    memcpy(wanted.key, key.bytes, sizeof wanted.key);
    int result = archive_new(server->store, &wanted, &server->cluster.archive, error);
    explicit_bzero(wanted.key, sizeof wanted.key);
    TRY(result);
    node_set_archive(server->node, server->cluster.archive);

    /* An outage must not keep a worker from adopting its VMs. A wrong setting should. */
    result = error_wrap(archive_check(server->cluster.archive, error), error, "--s3-url");
    if (result != -ERROR_UNAVAILABLE || error_find_detail(error, ARCHIVE_REFUSAL_DETAIL))
        return result;
    log_warning("%s", error->message);
    return 0;
}

void connect_members(struct server *server, struct api_settings *settings) {
    if (server->role == SERVER_API) {
        server->dispatcher = dispatcher_new(server->control, &server->key);
        settings->intercept = dispatcher_intercept;
        settings->intercept_context = server->dispatcher;
    } else if (server->role == SERVER_WORKER) {
        api_limits_disable();
        server->cluster_tls = cluster_identity_of_worker(&server->key, server->cluster.id.text);
        settings->cluster_tls = server->cluster_tls;
        settings->cluster_listen = server->settings->cluster_listen;
    }
}

int join_cluster(struct server *server, struct error *error) {
    const char *address = server->settings->cluster_address ?: api_cluster_address(server->api);
    TRY(error_wrap(control_join(server->control, address, error), error, "joining the cluster"));
    return file_remove_tree(server->directory, HEIR_MARK, error);
}
