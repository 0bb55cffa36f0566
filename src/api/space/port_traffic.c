/* Handlers that lead to a sandbox's port, on the data plane. */
#include "api/call.h"
#include "api/proxy.h"
#include "api/space/routes.h"
#include "api/space/space.h"
#include "api/tunnel.h"
#include "base/text.h"
#include "model/exposure.h"

static const struct site *site_of(const struct api_call *call) {
    return ((const struct space *)call->context)->site;
}

static struct port_address address_of(const struct session *session) {
    return (struct port_address){session->sandbox, session->target.port, .session = session};
}

int space_attach_port(struct api_call *call, struct error *error) {
    const struct port_address address = address_of(&call->session);
    if (call->session.target.protocol != SESSION_SPEAKS_TCP)
        return error_set(error, ERROR_INVALID,
                         "session %s speaks HTTP; send requests to its /proxy, or make a port "
                         "session with the protocol tcp",
                         call->session.id.text);
    return tunnel_serve(call->control, call->exchange, &address, call->token_protocol, error);
}

/* As the client must write it to come back here. */
static char *websocket_url(const struct api_call *call, const char *path) {
    const char *public = text_after(site_of(call)->public_url, "http");
    if (public)
        return text_format("ws%s%s", public, path);

    /* It goes into JSON. */
    const char *host = http_request_header(call->request, "Host") ?: "";
    return text_format("%s://%.*s%s", site_is_secure(site_of(call)) ? "wss" : "ws",
                       (int)strcspn(host, "\"\\"), host, path);
}

int space_serve_proxy(struct api_call *call, struct error *error) {
    const struct session *session = &call->session;
    if (!session_kind_has_port(session->kind))
        return error_set(error, ERROR_INVALID, "session %s does not lead to a port",
                         session->id.text);
    if (session->target.protocol == SESSION_SPEAKS_TCP)
        return space_attach_port(call, error);

    AUTO_FREE char *path = text_format("/v1/sessions/%s/proxy", session->id.text);
    AUTO_FREE char *prefix = text_format("%s%s", site_outer_path(site_of(call)), path);
    AUTO_FREE char *debugger_url =
        session->target.protocol == SESSION_SPEAKS_CDP ? websocket_url(call, path) : NULL;
    const struct proxy_plan plan = {
        .address = address_of(session),
        .path = *call->match.rest ? call->match.rest : "/",
        .prefix = prefix,
        .secure = site_is_secure(site_of(call)),
        .token_protocol = call->token_protocol,
        .debugger_url = debugger_url,
    };
    return proxy_serve(call->control, call->exchange, &plan, error);
}

/* Why a sandbox does not run is its owner's business. */
static int serve_stranger(struct api_call *call, const struct proxy_plan *plan,
                          struct error *error) {
    int result = proxy_serve(call->control, call->exchange, plan, error);
    if (result == -ERROR_CONFLICT)
        return error_set_detail(error, ERROR_CONFLICT, "reason", "sandbox_not_running",
                                "the sandbox behind this port is not running");
    return result < 0 ? result : 1;
}

/* So that the page's relative links stay under its prefix. */
static int redirect_to_folder(struct api_call *call, const char *prefix) {
    const char *query = call->request->query;
    AUTO_FREE char *location = text_format("%s/%s%s", prefix, *query ? "?" : "", query);

    http_add_header(call->exchange, "Location", location);
    http_respond(call->exchange, 307, NULL, NULL, 0);
    return 1;
}

/* `path` is "SANDBOX/PORT/...". */
static int serve_by_path(struct api_call *call, const char *path, struct proxy_plan plan,
                         struct error *error) {
    AUTO_FREE char *copy = text_duplicate(path);
    char *rest = copy;
    TRY(sandbox_id_parse(strsep(&rest, "/"), &plan.address.sandbox, error));
    TRY(port_parse(strsep(&rest, "/") ?: "", &plan.address.port, error));
    if (api_call_answer_preflight(call))
        return 1;

    AUTO_FREE char *prefix =
        text_format("%s" PUBLIC_PORTS_PATH "%s/%u", site_outer_path(site_of(call)),
                    plan.address.sandbox.text, plan.address.port);
    if (!rest)
        return redirect_to_folder(call, prefix);

    plan.path = path + (rest - copy) - 1;
    plan.prefix = prefix;
    return serve_stranger(call, &plan, error);
}

int space_serve_public_port(struct api_call *call, struct error *error) {
    const struct http_request *request = call->request;
    struct proxy_plan plan = {.path = request->path, .secure = site_is_secure(site_of(call))};

    if (port_host_parse(http_request_header(request, "Host") ?: "", site_domain(site_of(call)),
                        &plan.address.sandbox, &plan.address.port))
        return serve_stranger(call, &plan, error);

    const char *path = text_after(request->path, PUBLIC_PORTS_PATH);
    return path ? serve_by_path(call, path, plan, error) : 0;
}
