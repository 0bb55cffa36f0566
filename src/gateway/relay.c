#include "gateway/relay.h"

#include "base/text.h"
#include "gateway/dial.h"
#include "gateway/records.h"

static bool is_over(const struct stream *from, const struct stream *to) {
    return to->deaf && (stream_is_spent(from) || to->end != STREAM_OPEN);
}

static void pass(struct stream *from, struct stream *to) {
    if (stream_has_room(to))
        stream_pass(from, to, from->input.length);
    stream_pass_end(from, to);
}

int relay_bytes(struct flow *flow, struct error *error) {
    for (;;) {
        pass(&flow->guest, &flow->origin);
        pass(&flow->origin, &flow->guest);
        if (is_over(&flow->guest, &flow->origin) && is_over(&flow->origin, &flow->guest))
            return 0;
        TRY(streams_move(&flow->guest, &flow->origin, DEADLINE_NEVER, error));
    }
}

static struct route choose_route(const struct flow *flow, const struct host_name *name) {
    CURRENT_CONFIGURATION(configuration);
    return route_choose(&configuration->rules, &flow->dialled, flow->route.port,
                        *name->text ? name : NULL);
}

/* A request that would be refused causes no lookup and no connection. */
static int vet_and_dial(struct flow *flow, const struct request *request, struct outgoing *outgoing,
                        struct error *error) {
    struct host_name name;
    TRY(request_find_host(request, flow->route.port, &name, error));
    struct route route = choose_route(flow, &name);
    TRY(request_vet(request, &route, false, outgoing, error));
    TRY(dial(flow, &route, error));
    flow->has_host = true;
    return 0;
}

static int add_credentials(struct flow *flow, const struct request *request,
                           struct outgoing *outgoing, struct error *error) {
    CURRENT_CONFIGURATION(configuration);
    AUTO(text_list_clear) struct text_list used = {0};
    TRY(request_add_credentials(request, &flow->route, configuration, outgoing, &used, error));
    if (used.count == 0)
        return 0;

    struct route route = flow->route;
    if (!*route.credential_rules.text)
        route.credential_rules = route_digest_credential_rules(&configuration->rules, &route);
    TRY(flow_set_route(flow, &route, NULL, error));

    AUTO_FREE char *target = text_format("%s %s%.*s", request->method, route_format(&route).text,
                                         (int)strcspn(request->target, "?"), request->target);
    for (size_t i = 0; i < used.count; i++)
        records_add(AUDIT_CREDENTIAL, AUDIT_DONE, "inject", target, used.items[i]);
    return 0;
}

int relay_admit(struct flow *flow, const struct request *request, struct outgoing *outgoing,
                struct error *error) {
    if (!flow->refusal.code && !flow->has_host) {
        if (vet_and_dial(flow, request, outgoing, error) >= 0)
            return 0;
        flow_refuse(flow, error);
    }
    if (flow->refusal.code)
        return error_copy(error, &flow->refusal);

    bool is_tls = flow->origin.tls != NULL;
    int result = request_vet(request, &flow->route, is_tls, outgoing, error);
    if (result >= 0 && is_tls && flow->route.to_name)
        result = add_credentials(flow, request, outgoing, error);
    if (result < 0)
        flow_report(flow, "request", error);
    return result;
}
