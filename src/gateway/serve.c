#include "gateway/serve.h"

#include "base/text.h"
#include "gateway/dial.h"
#include "gateway/dns.h"
#include "gateway/name_server.h"
#include "gateway/refusal.h"
#include "gateway/relay.h"
#include "gateway/stand_in.h"

/* A guest that is silent for so long may be waiting for the server to speak first. */
#define SILENCE_BEFORE_DIALLING (SECOND / 10)
#define SILENCE_BEFORE_REFUSING SECOND
#define SILENCE_WHERE_HTTP_IS_ALLOWED (15 * SECOND)
#define PAUSE_IN_FIRST_LINE SECOND

/* FTP, SSH, Telnet, mail, MySQL and VNC. This only decides how soon silence is refused. */
static bool is_server_first_port(uint16_t port) {
    static const uint16_t ports[] = {21, 22, 23, 25, 110, 143, 587, 2222, 3306, 5900};
    for (size_t i = 0; i < ARRAY_SIZE(ports); i++)
        if (ports[i] == port)
            return true;
    return false;
}

struct route serve_unnamed_route(const struct flow *flow) {
    CURRENT_CONFIGURATION(configuration);
    const struct egress_rules *rules = &configuration->rules;
    const struct address *dialled = &flow->dialled;
    struct route route = {.address = *dialled, .port = flow->route.port, .traffic = TRAFFIC_OTHER};

    route.to_name =
        stand_in_is(dialled) && (stand_in_find(dialled, &route.name) ||
                                 stand_in_find_listed(dialled, &rules->policy.allow, &route.name) ||
                                 stand_in_find_listed(dialled, &rules->grant.allow, &route.name));
    return route;
}

int serve_judge_other(const struct route *route, struct error *error) {
    CURRENT_CONFIGURATION(configuration);
    struct route other = *route;
    other.traffic = TRAFFIC_OTHER;
    return route_judge(&configuration->rules, &other, NULL, error);
}

int serve_await_speech(struct flow *flow, bool may_be_other, struct deadline deadline,
                       struct error *error) {
    const struct buffer *input = &flow->guest.input;
    const struct stream *origin = &flow->origin;

    for (;;) {
        enum speech speech = sniff(input->data, input->length);
        if (speech != SPEECH_UNDECIDED)
            return (int)speech;
        if (flow->guest.end != STREAM_OPEN && input->length == 0 && !may_be_other)
            return error_set(error, ERROR_DISCONNECTED, "the connection was closed");
        if (flow->guest.end != STREAM_OPEN || input->length == STREAM_FULL ||
            origin->input.length > 0 || origin->end != STREAM_OPEN)
            return SPEECH_OTHER;

        bool stops_short = may_be_other && input->length > 0;
        int result = streams_move(&flow->guest, &flow->origin,
                                  stops_short ? deadline_in(PAUSE_IN_FIRST_LINE) : deadline, error);
        if (result < 0)
            return stops_short && result == -ERROR_TIMED_OUT ? SPEECH_OTHER : result;
    }
}

static int refuse_in_words(struct flow *flow, const struct error *cause) {
    flow_refuse(flow, cause);
    AUTO_FREE char *text = refusal_explain(&flow->route, cause);
    buffer_append_text(&flow->guest.output, text);
    return 0;
}

static int serve_other(struct flow *flow, struct route route, enum speech speech,
                       struct error *error) {
    if (speech == SPEECH_SSH)
        route.oversight = OVERSIGHT_BANNER;
    if (dial(flow, &route, error) < 0)
        return refuse_in_words(flow, error);
    return relay_bytes(flow, error);
}

/* What the rules make of a flow whose guest has said nothing yet. */
struct outlook {
    bool may_be_other;
    bool needs_no_name; /* its address is allowed, whatever name it may carry */
    bool dials_early;
    int64_t patience; /* with its silence */
};

static struct outlook look_ahead(const struct route *route) {
    CURRENT_CONFIGURATION(configuration);
    const struct egress_rules *rules = &configuration->rules;
    struct outlook outlook = {.may_be_other = serve_judge_other(route, NULL) >= 0};
    outlook.needs_no_name =
        outlook.may_be_other && !route->to_name && route_needs_no_name(rules, route);
    outlook.dials_early =
        outlook.may_be_other && (outlook.needs_no_name || !route_is_on_web_port(route));

    struct route web = *route;
    web.traffic = TRAFFIC_WEB;
    if (outlook.dials_early)
        outlook.patience = SILENCE_BEFORE_DIALLING;
    else if (route_is_on_web_port(route))
        outlook.patience = FLOW_GUEST_TIME;
    else if (!is_server_first_port(route->port) && route_judge(rules, &web, NULL, NULL) >= 0)
        outlook.patience = SILENCE_WHERE_HTTP_IS_ALLOWED;
    else
        outlook.patience = SILENCE_BEFORE_REFUSING;
    return outlook;
}

static int serve_connection(struct flow *flow, struct error *error) {
    struct route route = serve_unnamed_route(flow);
    struct outlook outlook = look_ahead(&route);
    flow->route = route;

    int speech =
        serve_await_speech(flow, outlook.may_be_other, deadline_in(outlook.patience), error);
    if (speech == -ERROR_TIMED_OUT && outlook.dials_early) {
        if (dial(flow, &route, error) < 0)
            return refuse_in_words(flow, error);
        speech = serve_await_speech(flow, true, DEADLINE_NEVER, error);
    } else if (speech == -ERROR_TIMED_OUT) {
        /* Browsers open connections ahead of need, which is nothing to refuse. */
        if (route_is_on_web_port(&route))
            return 0;
        speech = SPEECH_OTHER;
    }

    if (TRY(speech) == SPEECH_TLS)
        return serve_tls(flow, error);
    if (speech != SPEECH_HTTP1 && speech != SPEECH_HTTP2)
        return serve_other(flow, route, speech, error);
    if (outlook.needs_no_name) {
        route.oversight = OVERSIGHT_NONE;
        if (dial(flow, &route, error) >= 0)
            return relay_bytes(flow, error);
        flow_refuse(flow, error);
    }
    return speech == SPEECH_HTTP1 ? relay_http1(flow, error) : relay_http2(flow, error);
}

void serve_flow(struct flow *flow) {
    struct error error;
    int result = flow->route.port == DNS_PORT ? name_server_serve_stream(&flow->guest, &error)
                                              : serve_connection(flow, &error);
    if (result < 0)
        return;

    stream_close(&flow->origin);
    stream_finish(&flow->guest);
}
