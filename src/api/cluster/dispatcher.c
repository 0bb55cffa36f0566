#include "api/cluster/dispatcher.h"

#include "api/cluster/addressee.h"
#include "api/e2b/errors.h"
#include "api/e2b/signature.h"
#include "api/relayed.h"
#include "base/log.h"
#include "base/memory.h"
#include "control/cluster/cluster.h"
#include "http/relay.h"
#include "secret/cluster_identity.h"

/* A worker that restarts is back within this, or no longer shows as ready. */
#define CONNECT_PATIENCE (3 * SECOND)
#define CONNECT_INTERVAL 200

struct dispatcher {
    struct control *control;
    struct tls_context *tls;
    struct relay_pool *pool;
};

struct dispatcher *dispatcher_new(struct control *control, const struct key *key) {
    struct dispatcher *dispatcher = NEW(struct dispatcher);
    *dispatcher = (struct dispatcher){control, cluster_identity_of_replica(key), relay_pool_new()};
    return dispatcher;
}

void dispatcher_free(struct dispatcher *dispatcher) {
    if (!dispatcher)
        return;
    relay_pool_free(dispatcher->pool);
    tls_context_free(dispatcher->tls);
    free(dispatcher);
}

struct trip {
    const struct dispatcher *dispatcher;
    struct api_call *call;
    struct addressee addressee;
    struct worker_address worker;
};

static int locate(struct trip *trip, struct error *error) {
    struct control *control = trip->dispatcher->control;
    const struct addressee *addressee = &trip->addressee;
    int client = http_exchange_socket(trip->call->exchange);
    switch (addressee->kind) {
    case TO_SANDBOX:
        return control_locate_sandbox(control, &addressee->sandbox, client, &trip->worker, error);
    case TO_SIGNER:
        return control_locate_sandbox(control, &trip->call->sandbox, client, &trip->worker, error);
    case TO_SESSION:
        return control_locate_session(control, &addressee->session, client, &trip->worker, error);
    case TO_VOLUME:
        return control_locate_volume(control, &addressee->volume, client, &trip->worker, error);
    case TO_STEWARD:
        return control_locate_steward(control, client, &trip->worker, error);
    default:
        return control_locate_sandbox(control, NULL, client, &trip->worker, error);
    }
}

static bool is_wanted(void *context) {
    const struct trip *trip = context;
    return !control_has_given_up(trip->dispatcher->control, &trip->worker.id);
}

static int send_once(struct trip *trip, enum plane plane, const struct site *site,
                     struct error *error) {
    struct http_upstream upstream = {
        .address = trip->worker.address,
        .name = trip->worker.id.text,
        .tls = trip->dispatcher->tls,
        .pool = trip->dispatcher->pool,
        .is_wanted = is_wanted,
        .context = trip,
    };
    relayed_add_headers(&upstream.headers, trip->call->exchange, plane, site);
    int result = http_relay(trip->call->exchange, &upstream, error);
    text_list_clear(&upstream.headers);
    return result;
}

/* A worker's address is no business of a client's, so only the log has the cause. */
static int explain(const struct trip *trip, int result, struct error *error) {
    if (result >= 0 || result == -ERROR_INVALID)
        return result;

    log_warning("relaying to node %s: %s", trip->worker.id.text, error->message);
    return error_set_detail(
        error, ERROR_UNAVAILABLE, "reason", "node_unavailable", "%s; try again",
        result == -ERROR_UNAVAILABLE
            ? "the worker for this request cannot be reached"
            : "the worker was lost during the request, which may have had its effect");
}

static int travel(struct trip *trip, enum plane plane, const struct site *site,
                  struct error *error) {
    const struct addressee *addressee = &trip->addressee;
    if (addressee->has_api_token) {
        TRY(api_call_identify(trip->call, addressee->is_e2b ? SURFACE_E2B : SURFACE_NATIVE, error));
        TRY(api_call_count(trip->call, error));
    }
    if (addressee->kind == TO_SIGNER)
        TRY(e2b_check_signature(trip->call, error));

    struct deadline deadline = deadline_in(CONNECT_PATIENCE);
    for (;; poll(NULL, 0, CONNECT_INTERVAL)) {
        TRY(locate(trip, error));
        int result = send_once(trip, plane, site, error);
        if (result != -ERROR_UNAVAILABLE || deadline_passed(deadline))
            return explain(trip, result, error);
    }
}

bool dispatcher_intercept(struct http_exchange *exchange, enum plane plane, const struct site *site,
                          void *context) {
    const struct dispatcher *dispatcher = context;
    struct e2b e2b = {.control = dispatcher->control, .site = site};
    struct addressee addressee = addressee_of(http_exchange_request(exchange), plane, &e2b);
    if (addressee.kind == TO_THIS_REPLICA)
        return false;

    AUTO(api_call_clear) struct api_call call = api_call_begin(exchange, dispatcher->control, &e2b);
    struct trip trip = {dispatcher, &call, addressee, .worker = {.address = ""}};
    struct error error = {0};
    if (travel(&trip, plane, site, &error) >= 0 || http_response_has_begun(exchange))
        return true;

    if (addressee.is_e2b)
        e2b_reply_error(&call, &error);
    else
        space_reply_error(&call, plane, &error);
    return true;
}
