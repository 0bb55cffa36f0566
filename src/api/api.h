/* Berth's listeners: management, which takes an API token, and the data plane, which takes the
 * attach token of one session. A worker serves both planes to replicas only, on one listener with
 * mutual TLS; in place of management it has one for /healthz, /readyz and /metrics. */
#pragma once

#include "api/site.h"
#include "api/space/errors.h"
#include "http/tls.h"

struct api;
struct store;

struct api_settings {
    const char *listen; /* ADDR:PORT */
    const char *data_listen;
    struct tls_context *tls;           /* for both; NULL: plain HTTP */
    const char *data_plane_public_url; /* NULL: relative attach URLs */
    const char *port_domain;           /* NULL: localhost */
    bool e2b_closed_network;
    struct store *counted_store; /* whose sandboxes and queue /metrics reports; may be NULL */

    /* If set, it sees each request of either plane first, on many threads at once, and returns
     * whether it has dealt with it. If not, it must have read no body and added no header.
     * relayed.h has what a replica adds to a request that it passes on. */
    bool (*intercept)(struct http_exchange *exchange, enum plane plane, const struct site *site,
                      void *context);
    void *intercept_context;

    /* Both are set for a worker, which ignores `data_listen`. */
    const char *cluster_listen;
    struct tls_context *cluster_tls;
};

/* The settings are copied. `control`, the store and the contexts must outlive the API. */
int api_start(struct control *control, const struct api_settings *settings, struct api **ret_api,
              struct error *error);

/* Such as "http://127.0.0.1:8080", with the port that was really bound. A worker's data plane is
 * its cluster listener. */
const char *api_management_url(const struct api *api);
const char *api_data_plane_url(const struct api *api);

/* The ADDR:PORT that a worker's cluster listener has bound; NULL for any other server. */
const char *api_cluster_address(const struct api *api);

/* Closes the listeners, hangs up on every client, and returns at once. */
void api_stop(struct api *api);

/* Stops the listeners and waits for their threads. Call control_drain() first, or it also waits
 * for requests that are waiting on an operation. */
void api_free(struct api *api);
DEFINE_AUTO_POINTER(struct api, api_free)
