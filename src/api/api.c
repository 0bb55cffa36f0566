#include "api/api.h"

#include "api/front.h"
#include "api/health.h"
#include "api/metrics.h"
#include "api/observe.h"
#include "api/relayed.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/text.h"
#include "http/server.h"

/* Each stream holds one for as long as its process runs. */
#define DATA_PLANE_CONNECTIONS_MAX 4096
#define CLUSTER_CONNECTIONS_MAX (DATA_PLANE_CONNECTIONS_MAX + 1024)

METRIC_GAUGE(connections, "berth_http_connections", "Open connections", "listener");

struct listener {
    struct api *api;
    const char *name;
    enum plane plane;
    struct http_server *server;
};

struct api {
    struct api_settings settings; /* its texts are of no use after api_start() */
    struct fronts fronts;
    struct front *own;
    struct listener management;
    struct listener data_plane; /* of a worker, the cluster's */
};

/* One request, on its way to being observed and served. */
struct arrival {
    struct api *api;
    struct http_exchange *exchange;
    enum plane plane;
    struct front *front;
    int refusal_status;
    const struct error *refusal;
};

static const struct route worker_routes[] = {
    {"GET", "/healthz", .handle = health_report_alive},
    {"GET", "/readyz", .handle = health_report_ready},
    {"GET", "/metrics", .handle = metrics_report},
    {0},
};

static void serve(void *context) {
    const struct arrival *arrival = context;
    const struct api_settings *settings = &arrival->api->settings;

    if (settings->intercept &&
        settings->intercept(arrival->exchange, arrival->plane, &arrival->front->site,
                            settings->intercept_context))
        observe_kind("relayed");
    else
        front_serve(arrival->front, arrival->plane, arrival->exchange);
}

static void serve_refusal(void *context) {
    const struct arrival *arrival = context;
    space_refuse(arrival->api->own->space, arrival->plane, arrival->exchange,
                 arrival->refusal_status, arrival->refusal);
}

static void serve_worker_route(void *context) {
    const struct arrival *arrival = context;
    struct space *space = arrival->api->own->space;
    AUTO(api_call_clear) struct api_call call =
        api_call_begin(arrival->exchange, space->control, space);

    struct error error = {0};
    int result = api_call_route(&call, worker_routes, call.request->path, &error);
    if (result == -ERROR_NOT_FOUND)
        error_fill(&error, ERROR_NOT_FOUND, 0,
                   "this is a worker, which has only /healthz, /readyz and /metrics; send the "
                   "request to an API replica");
    if (result < 0 || call.match.route->handle(&call, &error) < 0)
        space_reply_error(&call, PLANE_MANAGEMENT, &error);
}

static void handle_client(struct http_exchange *exchange, void *context) {
    const struct listener *listener = context;
    struct api *api = listener->api;
    struct arrival arrival = {api, exchange, listener->plane, .front = api->own};

    http_exchange_remove_headers(exchange, RELAYED_HEADER_PREFIX);
    observe_request(exchange, arrival.plane, NULL,
                    api->settings.cluster_tls ? serve_worker_route : serve, &arrival);
}

static void handle_replica(struct http_exchange *exchange, void *context) {
    struct api *api = ((struct listener *)context)->api;
    struct relayed relayed;
    struct error failure;
    bool is_relayed = relayed_read(http_exchange_request(exchange), &relayed);
    struct arrival arrival = {api, exchange, relayed.plane, .refusal = &failure};

    int result = is_relayed ? fronts_find(&api->fronts, relayed.site, &arrival.front, &failure)
                            : error_set(&failure, ERROR_INVALID,
                                        "the request lacks the headers that a replica adds");
    http_exchange_remove_headers(exchange, RELAYED_HEADER_PREFIX);
    observe_request(exchange, arrival.plane, relayed.request_id, result < 0 ? serve_refusal : serve,
                    &arrival);
}

static void refuse(struct http_exchange *exchange, int status, const struct error *reason,
                   void *context) {
    const struct listener *listener = context;
    struct arrival arrival = {listener->api, exchange, listener->plane, NULL, status, reason};
    observe_request(exchange, arrival.plane, NULL, serve_refusal, &arrival);
}

static void count_connections(void *context) {
    const struct api *api = context;
    const struct listener *listeners[] = {&api->management, &api->data_plane};
    for (size_t i = 0; i < ARRAY_SIZE(listeners); i++)
        metric_set(&connections, (double)http_server_connection_count(listeners[i]->server),
                   listeners[i]->name);
}

static int listen_for_management(struct api *api, struct error *error) {
    struct http_service service = {handle_client, refuse, &api->management, HTTP_DEFAULT_LIMITS,
                                   api->settings.tls};
    api->management = (struct listener){api, "management", PLANE_MANAGEMENT, NULL};
    return error_wrap(
        http_server_start(api->settings.listen, &service, &api->management.server, error), error,
        "management API");
}

static int listen_for_data(struct api *api, struct error *error) {
    struct http_service service = {handle_client, refuse, &api->data_plane, HTTP_DEFAULT_LIMITS,
                                   api->settings.tls};
    service.limits.connections = DATA_PLANE_CONNECTIONS_MAX;
    api->data_plane = (struct listener){api, "data", PLANE_DATA, NULL};
    TRY(error_wrap(
        http_server_start(api->settings.data_listen, &service, &api->data_plane.server, error),
        error, "data plane"));

    api->own->site.origin = text_duplicate(api_data_plane_url(api));
    return 0;
}

static int listen_for_replicas(struct api *api, struct error *error) {
    struct http_service service = {handle_replica, refuse, &api->data_plane, HTTP_DEFAULT_LIMITS,
                                   api->settings.cluster_tls};
    service.limits.connections = CLUSTER_CONNECTIONS_MAX;
    api->data_plane = (struct listener){api, "cluster", PLANE_MANAGEMENT, NULL};
    return error_wrap(
        http_server_start(api->settings.cluster_listen, &service, &api->data_plane.server, error),
        error, "--cluster-listen");
}

int api_start(struct control *control, const struct api_settings *settings, struct api **ret_api,
              struct error *error) {
    AUTO(api_free) struct api *api = NEW(struct api);
    api->settings = *settings;
    api->fronts =
        (struct fronts){control, settings->e2b_closed_network, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(fronts_add_own(&api->fronts, settings->data_plane_public_url, settings->port_domain,
                       &api->own, error));
    api->own->site.has_tls = settings->tls != NULL;

    TRY(listen_for_management(api, error));
    TRY(settings->cluster_tls ? listen_for_replicas(api, error) : listen_for_data(api, error));

    metrics_add_collector(metrics_collect_process, api);
    metrics_add_collector(count_connections, api);
    if (settings->counted_store)
        metrics_add_collector(metrics_collect_store, settings->counted_store);
    *ret_api = TAKE_POINTER(api);
    return 0;
}

const char *api_management_url(const struct api *api) {
    return http_server_origin(api->management.server);
}

const char *api_data_plane_url(const struct api *api) {
    return http_server_origin(api->data_plane.server);
}

const char *api_cluster_address(const struct api *api) {
    return api->settings.cluster_tls ? text_after(api_data_plane_url(api), "https://") : NULL;
}

void api_stop(struct api *api) {
    http_server_stop(api->management.server);
    http_server_stop(api->data_plane.server);
}

void api_free(struct api *api) {
    if (!api)
        return;

    /* Neither goes on accepting while the other is waited for. */
    api_stop(api);

    metrics_remove_collector(metrics_collect_process, api);
    metrics_remove_collector(count_connections, api);
    metrics_remove_collector(metrics_collect_store, api->settings.counted_store);

    http_server_free(api->management.server);
    http_server_free(api->data_plane.server);
    fronts_clear(&api->fronts);
    free(api);
}
