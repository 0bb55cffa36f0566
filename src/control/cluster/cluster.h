/* What a server does besides, when it is one of a cluster.
 *
 * Theory of operation
 *
 * PostgreSQL is the only thing that members agree through. Each sandbox belongs to one worker, or
 * to none until it is placed, and so do its unfinished operations. A worker is a single host that
 * sees only its own: it claims them, keeps their timers, and holds their clients' connections. A
 * replica has no node. It accepts operations, places what has no worker, and keeps those timers.
 *
 * A sandbox that comes to rest is put in the archive before its operation ends. While that copy is
 * current, its worker may hand it back, and any other may take it.
 *
 * A worker renews a lease. Its keepers pause their VMs one lease after it last *began* a renewal
 * that succeeded. A replica gives it up only when it has itself been able to read, for two leases
 * on end, that there was no renewal. So no clocks are compared, the VMs have stopped before their
 * sandboxes start elsewhere, and an outage of the database costs nobody a node.
 *
 * Giving a worker up ends its generation, under which it claims and ends operations. It then joins
 * anew, and ends what is no longer its own before it lets any VM run again. */
#pragma once

#include "control/control.h"
#include "model/node.h"

struct archive;
struct lease;

struct cluster_settings {
    bool is_replica;
    const char *runtime; /* a replica's: the only one that sandboxes may get, or "" */

    /* A worker's. All is borrowed. */
    struct node_id id;
    const char *name;
    int64_t lease_duration;
    struct lease *lease;
    struct archive *archive;
    bool was_single_host; /* its data directory has the sandboxes from before the cluster */
    bool publishes_seed;  /* even if the cluster has one */
};

/* Call before the node is prepared, which needs the lease. `address` is where replicas reach it. */
int control_join(struct control *control, const char *address, struct error *error);

/* For a worker that is about to stop: drains it, unless `cancel_fd` becomes readable first. */
int control_evacuate(struct control *control, int cancel_fd, struct error *error);

/* ---- Finding a worker for a request, on a replica ----
 *
 * All wait a little for one that is moving or starting, and then fail with ERROR_UNAVAILABLE. */

struct worker_address {
    struct node_id id;
    char address[NODE_ADDRESS_SIZE];
};

/* Its own, which it is given if it has none. For a sandbox that does not exist, any will do. */
int control_locate_sandbox(struct control *control, const struct sandbox_id *id, int client_socket,
                           struct worker_address *ret_worker, struct error *error);
int control_locate_session(struct control *control, const struct session_id *id, int client_socket,
                           struct worker_address *ret_worker, struct error *error);
int control_locate_volume(struct control *control, const struct volume_id *id, int client_socket,
                          struct worker_address *ret_worker, struct error *error);
int control_locate_steward(struct control *control, int client_socket,
                           struct worker_address *ret_worker, struct error *error);

/* This server's own; NULL unless it is a worker. */
const struct node_id *control_worker_id(const struct control *control);

/* Whether it is known to have been given up, so that nothing more will come from it. */
bool control_has_given_up(struct control *control, const struct node_id *id);

/* ---- Operators' view; ERROR_UNSUPPORTED on a single host, but for the list, which is empty ----
 */

int control_list_nodes(struct control *control, struct node_list *ret_list, struct error *error);
int control_get_node(struct control *control, const struct node_id *id,
                     struct node_record *ret_node, struct error *error);
int control_count_node_sandboxes(struct control *control, const struct node_id *id,
                                 struct error *error);

enum node_action {
    NODE_CORDON,
    NODE_UNCORDON,
    NODE_DRAIN,
    NODE_UNDRAIN,
    NODE_TERMINATE,
};

/* `reason` may be NULL. */
int control_order_node(struct control *control, const struct node_id *id, enum node_action action,
                       bool forced, const char *reason, struct node_record *ret_node,
                       struct error *error);

/* Only one that has been given up, and whose sandboxes have all been dealt with. */
int control_remove_node(struct control *control, const struct node_id *id, struct error *error);
