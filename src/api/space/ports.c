/* Handlers for exposures and for sessions that lead to a port, on the management API. */
#include "api/space/render_values.h"
#include "api/space/routes.h"
#include "api/space/sessions.h"
#include "api/space/space.h"
#include "base/text.h"
#include "control/exposures.h"
#include "control/sessions.h"
#include "model/field.h"

#define CDP_PORT_DEFAULT 9222

static char *url_by_path(const struct site *site, const struct sandbox_id *id, uint16_t port) {
    return text_format("%s" PUBLIC_PORTS_PATH "%s/%u/", site->public_url, id->text, port);
}

static char *url_by_host(const struct site *site, const struct sandbox_id *id, uint16_t port) {
    AUTO_FREE char *authority = site_port_authority(site);
    AUTO_FREE char *host = authority ? port_host_format(id, port, authority) : NULL;
    return host ? text_format("%s://%s/", site_is_secure(site) ? "https" : "http", host) : NULL;
}

static json_t *render_exposure(const struct space *space, const struct sandbox_id *id,
                               const struct exposure *exposure) {
    bool served = exposure->open && exposure->public;
    AUTO_FREE char *url = served ? url_by_path(space->site, id, exposure->port) : NULL;
    AUTO_FREE char *host_url = served ? url_by_host(space->site, id, exposure->port) : NULL;

    /* Nothing is set up in the guest, so there is no bridge to report on, and nothing to fail. */
    /* clang-format off */
    return json_pack("{s:i, s:s, s:s, s:s, s:s, s:n, s:n, s:n, s:n, s:s?, s:s?, s:o, s:o}",
        "port",          exposure->port,
        "protocol",      "tcp",
        "visibility",    exposure->public ? "public" : "private",
        "desired_state", exposure->open ? "open" : "closed",
        "apply_state",   "applied",
        "last_error",
        "last_bridge_status",
        "last_applied_bridge_generation",
        "last_observed_at",
        "url",           url,
        "host_url",      host_url,
        "created_at",    render_time(exposure->created_at),
        "updated_at",    render_time(exposure->updated_at));
    /* clang-format on */
}

int space_list_ports(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    struct exposure_list list;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(control_list_exposures(call->control, &id, &list, error));

    json_t *exposures = json_array();
    for (size_t i = 0; i < list.count; i++)
        json_array_append_new(exposures, render_exposure(call->context, &id, &list.items[i]));
    return api_reply(call, 200,
                     json_pack("{s:o, s:s*}", "exposures", exposures, "default_visibility",
                               list.others_are_public ? "public" : NULL),
                     error);
}

static int parse_access(struct api_call *call, bool opens, enum port_access *ret_access,
                        struct error *error) {
    AUTO(json_decref) json_t *body = NULL;
    AUTO_FREE char *protocol = NULL;
    AUTO_FREE char *visibility = NULL;
    TRY(api_call_parse_optional_body(call, &body, error));
    if (TRY(body_get_text(body, "protocol", &protocol, error)) && !text_equal(protocol, "tcp"))
        return field_invalid(error, "protocol", "must be tcp, which also carries HTTP");

    *ret_access = opens ? PORT_PRIVATE : PORT_CLOSED;
    if (!opens || !TRY(body_get_text(body, "visibility", &visibility, error)) ||
        text_equal(visibility, "private"))
        return 0;
    if (!text_equal(visibility, "public"))
        return field_invalid(error, "visibility", "must be private or public");

    *ret_access = PORT_PUBLIC;
    return 0;
}

static int expose(struct api_call *call, bool opens, struct error *error) {
    struct sandbox_id id;
    uint16_t port = 0;
    enum port_access access = PORT_CLOSED;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(port_parse(api_call_parameter(call, 1), &port, error));
    TRY(parse_access(call, opens, &access, error));

    struct exposure exposure;
    TRY(control_expose_port(call->control, &id, port, access, &call->idempotency, &exposure,
                            error));
    return api_reply(call, 200,
                     json_pack("{s:o}", "exposure", render_exposure(call->context, &id, &exposure)),
                     error);
}

int space_open_port(struct api_call *call, struct error *error) {
    return expose(call, true, error);
}

int space_close_port(struct api_call *call, struct error *error) {
    return expose(call, false, error);
}

static int parse_target(const json_t *body, enum session_kind kind,
                        struct session_target *ret_target, struct error *error) {
    bool is_cdp = kind == SESSION_PROTOCOL;
    int64_t port = CDP_PORT_DEFAULT;
    if (!TRY(body_get_integer(body, "port", &port, error)) && !is_cdp)
        return field_wrong_shape(error, "port", "is required");
    TRY(port_check("port", port, &ret_target->port, error));

    AUTO_FREE char *name = NULL;
    enum session_protocol *protocol = &ret_target->protocol;
    *protocol = is_cdp ? SESSION_SPEAKS_CDP : SESSION_SPEAKS_HTTP;
    if (TRY(body_get_text(body, "protocol", &name, error)) &&
        (!*name || !session_protocol_parse(name, protocol) ||
         (*protocol == SESSION_SPEAKS_CDP) != is_cdp))
        return field_invalid(error, "protocol", "must be %s", is_cdp ? "cdp" : "http or tcp");
    return 0;
}

static int create_session(struct api_call *call, enum session_kind kind, struct error *error) {
    struct sandbox_id id;
    AUTO(json_decref) json_t *body = NULL;
    struct session_target target = {0};
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(api_call_parse_body(call, &body, error));
    TRY(parse_target(body, kind, &target, error));

    struct session session;
    struct token token;
    TRY(control_create_session(call->control, &id, kind, &target, &call->idempotency, &session,
                               &token, error));
    return space_reply_session(call, 201, &session, &token, error);
}

int space_create_port_session(struct api_call *call, struct error *error) {
    return create_session(call, SESSION_PORT, error);
}

int space_create_cdp_session(struct api_call *call, struct error *error) {
    return create_session(call, SESSION_PROTOCOL, error);
}
