#include "api/space/data_plane.h"

#include "api/space/first_frame.h"
#include "api/space/routes.h"
#include "base/text.h"
#include "control/sessions.h"
#include "http/sse_writer.h"
#include "http/websocket_server.h"

/* clang-format off */
static const struct {
    route_handler *events;
    route_handler *attach;
} handlers[SESSION_KIND_COUNT] = {
    [SESSION_PROCESS]    = {space_stream_process,    space_stream_process},
    [SESSION_TERMINAL]   = {NULL,                    space_stream_process},
    [SESSION_FILE_WATCH] = {space_stream_file_watch, space_stream_file_watch},
    [SESSION_PORT]       = {NULL,                    space_attach_port},
    [SESSION_PROTOCOL]   = {NULL,                    space_attach_port},
};
/* clang-format on */

int space_serve_events(struct api_call *call, struct error *error) {
    route_handler *handle = handlers[call->session.kind].events;
    if (!handle || call->session.has_terminal)
        return error_set(error, ERROR_INVALID, "session %s has no event stream; use its attach.url",
                         call->session.id.text);
    if (!text_equal(call->request->method, "HEAD"))
        return handle(call, error);

    /* Attaching starts a process, which HEAD must not do. */
    AUTO(sse_writer_clear) struct sse_writer writer = sse_writer_begin(call->exchange);
    sse_writer_end(&writer);
    return 0;
}

int space_serve_attach(struct api_call *call, struct error *error) {
    route_handler *handle = handlers[call->session.kind].attach;
    if (!call->websocket)
        TRY(websocket_check_request(call->exchange, error));
    return handle(call, error);
}

/* The attach token that is anywhere in `text`, or an empty one. */
static struct token find_token(const char *text) {
    for (; (text = strstr(text, TOKEN_ATTACH_PREFIX)); text++) {
        struct token token;
        text_copy(token.text, TOKEN_ATTACH_LENGTH + 1, text);
        if (token_has_shape(token.text, TOKEN_ATTACH))
            return token;
    }
    return (struct token){{0}};
}

/* URLs end up in logs and histories. A query that is passed on may hold a guest's own tokens. */
static int refuse_token_in_query(const struct api_call *call, bool passed_on, struct error *error) {
    static const char *const names[] = {"token", "access_token", "data_plane_token"};
    static const char advice[] = "send the attach token as \"Authorization: Bearer TOKEN\"";

    AUTO(url_query_clear) struct url_query query = {0};
    if (!passed_on)
        TRY(url_query_parse(call->request->query, &query, error));
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (url_query_find(&query, names[i]))
            return error_set_detail(error, ERROR_INVALID, "field", names[i],
                                    "%s must not be in the URL; %s", names[i], advice);

    if (*find_token(call->request->query).text)
        return error_set(error, ERROR_INVALID, "the URL must not hold a token; %s", advice);
    return 0;
}

/* A browser can set no other header on a WebSocket. */
static bool find_protocol_token(struct api_call *call, struct token *ret_token) {
    AUTO(text_list_clear) struct text_list entries = {0};
    if (websocket_is_requested(call->request))
        http_request_header_items(call->request, WEBSOCKET_PROTOCOL_HEADER, &entries);

    for (size_t i = 0; i < entries.count; i++) {
        *ret_token = find_token(entries.items[i]);
        if (*ret_token->text) {
            call->token_protocol = text_duplicate(entries.items[i]);
            return true;
        }
    }
    return false;
}

static int get_header_token(const struct api_call *call, struct token *ret_token,
                            struct error *error) {
    const char *text = NULL;
    TRY(header_bearer_token(call->request, &text, error));
    if (!token_has_shape(text, TOKEN_ATTACH))
        return error_set_detail(error, ERROR_INVALID, "field", "Authorization",
                                "Authorization must hold a session's attach token here, which "
                                "starts with \"dpt_\"; an API token is for the management API");
    text_copy(ret_token->text, sizeof ret_token->text, text);
    return 0;
}

/* Whether the client may send its token once the WebSocket is open. A port's has no such frames. */
static bool may_send_token_later(const struct api_call *call, const struct route_match *match) {
    struct session_id id;
    return match->route && match->route->handle == space_serve_attach &&
           websocket_is_requested(call->request) &&
           !http_request_header(call->request, "Authorization") &&
           session_id_parse(match->parameters.items[0], &id, NULL) >= 0 &&
           !session_kind_has_port(session_id_kind(&id));
}

int space_serve_session(struct api_call *call, const char *path, struct error *error) {
    /* A request with no token learns nothing of the routes, so their errors come later. */
    AUTO(route_match_clear) struct route_match match = {0};
    route_find(space_data_plane_routes, call->request->method, path, &match, NULL);
    TRY(refuse_token_in_query(call, match.rest != NULL, error));

    struct token token = {{0}};
    if (!find_protocol_token(call, &token) && !may_send_token_later(call, &match))
        TRY(get_header_token(call, &token, error));

    /* An attach token is good for one session, so it cannot be checked until the route names it. */
    struct session_id id;
    TRY(api_call_route(call, space_data_plane_routes, path, error));
    TRY(session_id_parse(api_call_parameter(call, 0), &id, error));
    if (!*token.text)
        return space_serve_after_first_frame(call, &id, error);

    TRY(control_authenticate_session(call->control, &id, token.text, &call->session, error));
    return call->match.route->handle(call, error);
}
