/* Handlers for sessions, on the management API. */
#include "api/space/sessions.h"

#include "api/page.h"
#include "api/space/parse.h"
#include "api/space/render.h"
#include "api/space/routes.h"
#include "api/space/space.h"
#include "base/text.h"
#include "control/sessions.h"
#include "model/field.h"

struct session_path {
    struct sandbox_id sandbox;
    struct session_id session;
};

static int parse_session_path(const struct api_call *call, struct session_path *ret_path,
                              struct error *error) {
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &ret_path->sandbox, error));
    return session_id_parse(api_call_parameter(call, 1), &ret_path->session, error);
}

int space_reply_session(struct api_call *call, int status, const struct session *session,
                        const struct token *token, struct error *error) {
    const struct space *space = call->context;
    return api_reply(call, status, space_render_session(session, token, space->site->public_url),
                     error);
}

static int create(struct api_call *call, enum session_kind kind, struct error *error) {
    struct sandbox_id id;
    AUTO(json_decref) json_t *body = NULL;
    AUTO(command_clear) struct command command = {0};
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    if (kind == SESSION_TERMINAL) {
        TRY(api_call_parse_optional_body(call, &body, error));
        TRY(space_parse_terminal(body, &command, error));
    } else {
        TRY(api_call_parse_body(call, &body, error));
        TRY(space_parse_command(body, &command, error));
    }

    struct session session;
    struct token token;
    TRY(control_create_command(call->control, &id, kind, &command, &call->idempotency, &session,
                               &token, error));
    return space_reply_session(call, 201, &session, &token, error);
}

int space_create_process(struct api_call *call, struct error *error) {
    return create(call, SESSION_PROCESS, error);
}

int space_create_terminal(struct api_call *call, struct error *error) {
    return create(call, SESSION_TERMINAL, error);
}

int space_list_sessions(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));

    enum session_kind kind = SESSION_KIND_COUNT;
    const char *wanted = url_query_find(&call->query, "kind") ?: "";
    if (*wanted && !session_kind_parse(wanted, &kind))
        return field_invalid(error, "kind",
                             "must be terminal, process, file_watch, port or protocol");

    AUTO_FREE char *collection = text_format("sandboxes/%s/sessions/%s", id.text, wanted);
    AUTO(page_clear) struct page page = {0};
    TRY(page_begin(&page, &call->query, control_cursor_key(call->control), collection, error));
    struct session_id after;
    if (page.after)
        TRY(session_id_parse(page.after, &after, error));

    AUTO(session_page_clear) struct session_page found = {0};
    TRY(control_list_sessions(call->control, &id, kind, page.after ? &after : NULL, page.limit,
                              &found, error));
    for (size_t i = 0; i < found.count; i++)
        page_add(&page, space_render_session(&found.items[i], NULL, NULL), found.items[i].id.text);
    page_end(&page, found.more);
    return api_reply_encoded(call, 200, &page.body, error);
}

int space_get_session(struct api_call *call, struct error *error) {
    struct session_path path;
    TRY(parse_session_path(call, &path, error));

    struct session session;
    TRY(control_get_session(call->control, &path.sandbox, &path.session, &session, error));
    return space_reply_session(call, 200, &session, NULL, error);
}

int space_revoke_session(struct api_call *call, struct error *error) {
    struct session_path path;
    TRY(parse_session_path(call, &path, error));

    struct session session;
    TRY(control_revoke_session(call->control, &path.sandbox, &path.session, &session, error));
    return space_reply_session(call, 200, &session, NULL, error);
}

int space_renew_session(struct api_call *call, struct error *error) {
    const struct space *space = call->context;
    struct session_path path;
    TRY(parse_session_path(call, &path, error));

    struct session session;
    struct token token;
    TRY(control_renew_session(call->control, &path.sandbox, &path.session, &session, &token,
                              error));
    if (session.kind != SESSION_PROCESS)
        return space_reply_session(call, 200, &session, &token, error);
    return api_reply(call, 200, space_render_command(&session, &token, space->site->public_url),
                     error);
}
