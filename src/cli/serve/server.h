/* What the files of `berth serve` share. */
#pragma once

#include "api/api.h"
#include "cli/settings.h"
#include "control/cluster/cluster.h"
#include "secret/key.h"

enum server_role {
    SERVER_SINGLE,
    SERVER_API,
    SERVER_WORKER,
};

struct server {
    const struct settings *settings;
    enum server_role role;
    int signals;
    int directory;
    int endpoints;
    struct operator_egress egress;
    struct node *node;
    struct store *store;
    struct control *control;
    struct api *api;

    bool has_lock; /* on the data directory */
    struct key key;
    struct dispatcher *dispatcher;   /* a replica's */
    struct tls_context *cluster_tls; /* a worker's */
    char *lease_path;
    char *supervisor; /* the name of its socket; may be NULL */
    char host_name[NODE_NAME_MAX + 1];
    struct cluster_settings cluster; /* owns its lease and its archive */
};

/* ---- check.c ---- */

/* Finds the wrong values and files that would otherwise show late, or only once they are used. */
int check_before_start(const struct settings *settings, struct error *error);

/* For --check: also those that a start finds by acting on them. */
int check_without_start(const struct settings *settings, struct error *error);

/* ---- installation.c ---- */

/* Opens the key and the store, and makes sure that they and the data directory belong together. */
int open_installation(struct server *server, struct error *error);

/* ---- role.c ---- */

enum server_role role_of(const struct settings *settings);

/* Finds the flags that the role lacks, or has no use for. */
int check_role(const struct settings *settings, struct error *error);

/* Fails if the data directory is a worker's, and the role is another. */
int check_directory_role(const struct settings *settings, struct error *error);

/* Before the store is opened: finds out which node this is, and opens or waives its lease. */
int take_role(struct server *server, struct error *error);

/* Adds to the API's settings how a member is reached by others, or reaches them. */
void connect_members(struct server *server, struct api_settings *settings);

/* For a worker. The first needs the store and the node, and the second the API. */
int open_archive(struct server *server, struct error *error);
int join_cluster(struct server *server, struct error *error);

/* ---- token.c ---- */

/* Returns whether there is a --token-file. */
int read_given_token(const struct settings *settings, const struct key *key,
                     struct token *ret_token, struct error *error);

int provide_admin_token(const struct server *server, struct error *error);
int share_system_token(const struct server *server, struct error *error);

/* ---- listeners.c ---- */

/* Before anything else is done: sets the log's format, and refuses listeners that are unsafe. */
int prepare_listeners(const struct settings *settings, struct error *error);

int start_api(struct server *server, struct error *error);
int publish_endpoints(struct server *server, struct error *error);

/* ---- supervisor.c ---- */

/* Before any thread starts. */
void find_supervisor(struct server *server);

/* `state` is lines such as "READY=1". Without a service manager this does nothing. */
void tell_supervisor(const struct server *server, const char *state);
