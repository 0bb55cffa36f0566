/* TLS is either ended here or passed through. When it is ended, the guest is given the protocol
 * that the origin chose, so none is ever translated. */
#include "base/text.h"
#include "gateway/dial.h"
#include "gateway/refusal.h"
#include "gateway/relay.h"
#include "gateway/serve.h"
#include "gateway/sessions.h"
#include "gateway/tls.h"

#define HTTP1_PROTOCOL "http/1.1"
#define HTTP2_PROTOCOL "h2"

static int read_hello(struct stream *guest, struct hello *ret_hello, struct host_name *ret_name,
                      struct deadline deadline, struct error *error) {
    while (!TRY(hello_parse(guest->input.data, guest->input.length, ret_hello, error)))
        TRY(stream_await(guest, deadline, error));

    if (!host_name_parse(ret_hello->server_name, strlen(ret_hello->server_name), ret_name))
        *ret_name = (struct host_name){0};
    return 0;
}

static int refuse_by_alert(struct flow *flow, const struct error *cause) {
    if (cause->code == ERROR_DISCONNECTED)
        return -(int)cause->code;
    flow_refuse(flow, cause);
    refusal_append_alert(&flow->guest.output, cause);
    return 0;
}

static int check_name_is_visible(const struct hello *hello, struct error *error) {
    if (!hello->encrypted)
        return 0;
    return error_set(error, ERROR_FORBIDDEN,
                     "its TLS is not inspected, and its hello may hide another name (ECH)");
}

/* Passes on the records that may come between two hellos, until the second is next. */
static int skip_to_handshake(struct flow *flow, struct deadline deadline, struct error *error) {
    const struct buffer *input = &flow->guest.input;
    while (input->length == 0 || input->data[0] != TLS_RECORD_HANDSHAKE) {
        size_t size = tls_record_size(input->data, input->length);
        if (size > 0 && stream_has_room(&flow->origin))
            stream_pass(&flow->guest, &flow->origin, size);
        else
            TRY(streams_move(&flow->guest, &flow->origin, deadline, error));
        if (stream_is_spent(&flow->guest))
            return error_set(error, ERROR_DISCONNECTED, "the connection was closed");
    }
    return 0;
}

/* An origin can ask for a second hello, and may take the name from that. So nothing follows the
 * first until its answer is known. */
static int pass_hellos(struct flow *flow, const struct hello *first, struct error *error) {
    struct stream *origin = &flow->origin;
    struct deadline deadline = deadline_in(FLOW_ORIGIN_TIME);
    stream_pass(&flow->guest, origin, first->size);

    bool retried = false;
    int known;
    while (!(known = hello_is_retried(origin->input.data, origin->input.length, &retried, NULL)))
        TRY(stream_await(origin, deadline, error));

    /* Anything but a hello is the origin's refusal, which the guest may see but not answer. */
    stream_pass(origin, &flow->guest, origin->input.length);
    if (known < 0 || !retried)
        return known > 0;

    struct hello second;
    struct host_name name;
    deadline = deadline_in(FLOW_GUEST_TIME);
    TRY(skip_to_handshake(flow, deadline, error));
    TRY(read_hello(&flow->guest, &second, &name, deadline, error));
    if (!text_equal(second.server_name, first->server_name))
        return error_set(error, ERROR_FORBIDDEN, "its second TLS hello names another host");
    TRY(check_name_is_visible(&second, error));
    return 1;
}

static bool needs_no_name(const struct route *route) {
    CURRENT_CONFIGURATION(configuration);
    return route_needs_no_name(&configuration->rules, route);
}

static int pass_through(struct flow *flow, struct route route, const struct hello *hello,
                        struct error *error) {
    bool is_held = !needs_no_name(&route);
    route.oversight = is_held ? OVERSIGHT_HELLO : OVERSIGHT_NONE;
    if (is_held && check_name_is_visible(hello, error) < 0) {
        flow_set_route(flow, &route, NULL, NULL);
        return refuse_by_alert(flow, error);
    }

    int result = dial(flow, &route, error);
    if (result >= 0)
        result = is_held ? pass_hellos(flow, hello, error) : 1;
    if (result < 0)
        return refuse_by_alert(flow, error);
    return result ? relay_bytes(flow, error) : 0;
}

/* Without a name there is nothing to verify the origin against, or to hold the guest to. */
static int pass_unnamed(struct flow *flow, const struct hello *hello, struct error *error) {
    struct route route = serve_unnamed_route(flow);
    if (serve_judge_other(&route, error) < 0) {
        error_prefix(error, "its TLS hello names no host");
        return refuse_by_alert(flow, error);
    }
    if (route.to_name && *hello->server_name && !needs_no_name(&route)) {
        error_fill(error, ERROR_FORBIDDEN, 0, "the name in its TLS hello is malformed");
        return refuse_by_alert(flow, error);
    }
    return dial(flow, &route, error) < 0 ? refuse_by_alert(flow, error) : relay_bytes(flow, error);
}

static void add_if_offered(struct protocols *list, const struct hello *hello, const char *name) {
    if (protocols_contain(&hello->protocols, name))
        protocols_add(list, name, strlen(name));
}

static struct protocols choose_offer(const struct route *route, const struct hello *hello) {
    struct protocols offer = {0};
    add_if_offered(&offer, hello, HTTP2_PROTOCOL);
    add_if_offered(&offer, hello, HTTP1_PROTOCOL);
    return serve_judge_other(route, NULL) >= 0 ? hello->protocols : offer;
}

static int reach_origin(struct flow *flow, const struct route *route, const struct protocols *offer,
                        struct error *error) {
    TRY(dial(flow, route, error));

    SSL *tls = NULL;
    TRY(tls_new_for_origin(&route->name, offer, &tls, error));
    sessions_offer(tls, &flow->route);
    TRY(stream_begin_tls(&flow->origin, tls, error));
    return stream_complete_tls(&flow->origin, deadline_in(FLOW_ORIGIN_TIME), error);
}

static int greet_guest(struct flow *flow, const struct route *route, const struct protocols *choice,
                       struct error *error) {
    CURRENT_CONFIGURATION(configuration);
    if (!configuration->issuer)
        return error_set(error, ERROR_FORBIDDEN, "the policy changed");

    SSL *tls = NULL;
    TRY(tls_new_for_guest(configuration->issuer, &route->name, choice, &tls, error));
    return stream_begin_tls(&flow->guest, tls, error);
}

/* A refused guest gets its handshake all the same, so that it can be told why. One that offers
 * nothing but HTTP/1.1 need not wait for the origin's choice. */
static int shake_hands(struct flow *flow, const struct route *route, const struct hello *hello,
                       struct protocols *choice, struct error *error) {
    struct protocols offer = choose_offer(route, hello);
    add_if_offered(choice, hello, HTTP1_PROTOCOL);
    bool is_settled = offer.length == choice->length;
    if (is_settled)
        TRY(greet_guest(flow, route, choice, error));

    if (reach_origin(flow, route, &offer, error) < 0)
        flow_refuse(flow, error);
    else if (!is_settled)
        *choice = tls_agreed_protocol(flow->origin.tls);
    if (flow->refusal.code && choice->length == 0)
        add_if_offered(choice, hello, HTTP2_PROTOCOL);

    if (!is_settled)
        TRY(greet_guest(flow, route, choice, error));
    return error_wrap(stream_complete_tls(&flow->guest, deadline_in(FLOW_GUEST_TIME), error), error,
                      "the program in the sandbox may not trust Berth's certificate authority");
}

/* Where a rule allows it, TLS may also carry a protocol that is not HTTP. */
static int relay_decrypted(struct flow *flow, struct error *error) {
    if (flow->refusal.code || serve_judge_other(&flow->route, NULL) < 0)
        return relay_http1(flow, error);

    int speech = TRY(serve_await_speech(flow, true, DEADLINE_NEVER, error));
    if (speech == SPEECH_HTTP1 || speech == SPEECH_HTTP2)
        return speech == SPEECH_HTTP1 ? relay_http1(flow, error) : relay_http2(flow, error);

    struct route route = flow->route;
    route.traffic = TRAFFIC_OTHER;
    TRY(flow_set_route(flow, &route, NULL, error));
    return relay_bytes(flow, error);
}

static int inspect(struct flow *flow, const struct route *route, const struct hello *hello,
                   struct error *error) {
    struct protocols choice = {0};
    flow->has_host = true;
    int result = shake_hands(flow, route, hello, &choice, error);
    if (result < 0 && !flow->refusal.code)
        flow_report(flow, "handshake", error);
    TRY(result);

    return protocols_contain(&choice, HTTP2_PROTOCOL) ? relay_http2(flow, error)
                                                      : relay_decrypted(flow, error);
}

/* Returns whether its TLS is to be ended. */
static bool choose_route(const struct flow *flow, const struct host_name *name,
                         struct route *ret_route) {
    CURRENT_CONFIGURATION(configuration);
    *ret_route = route_choose(&configuration->rules, &flow->dialled, flow->route.port, name);
    return route_is_inspected(&configuration->rules, ret_route);
}

int serve_tls(struct flow *flow, struct error *error) {
    struct hello hello;
    struct host_name name;
    if (read_hello(&flow->guest, &hello, &name, deadline_in(FLOW_GUEST_TIME), error) < 0)
        return refuse_by_alert(flow, error);
    if (!*name.text)
        return pass_unnamed(flow, &hello, error);

    struct route route;
    return choose_route(flow, &name, &route) ? inspect(flow, &route, &hello, error)
                                             : pass_through(flow, route, &hello, error);
}
