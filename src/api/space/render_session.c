#include "api/space/render.h"

#include "api/space/render_values.h"

static json_t *render_url(const struct session *session, const char *prefix, const char *last) {
    return json_sprintf("%s/v1/sessions/%s/%s", prefix, session->id.text, last);
}

static json_t *render_attach(const struct session *session, const struct token *token,
                             const char *url_prefix) {
    bool has_port = session_kind_has_port(session->kind);
    bool has_events = session->kind == SESSION_PROCESS || session->kind == SESSION_FILE_WATCH;

    /* clang-format off */
    return json_pack("{s:o, s:o?, s:s, s:[s*, s, s], s:o}",
        "url",             render_url(session, url_prefix, has_port ? "proxy" : "attach"),
        "events_url",      has_events ? render_url(session, url_prefix, "events") : NULL,
        "token",           token->text,
        "token_transport", has_port ? NULL : "first_frame", "sec_websocket_protocol",
                           "authorization_header",
        "expires_at",      render_time(session->token_expires_at));
    /* clang-format on */
}

json_t *space_render_session(const struct session *session, const struct token *token,
                             const char *url_prefix) {
    const struct session_target *target = &session->target;
    const char *kind = session_kind_name(session->kind);
    bool has_process = session_kind_has_process(session->kind);

    /* clang-format off */
    return json_pack("{s:s, s:s, s:s, s:s, s:s?, s:I, s:s?, s:[s+], s:o, s:s?, s:s?, s:o?, s:o, s:o,"
                     " s:o}",
        "id",                    session->id.text,
        "sandbox_id",            session->sandbox.text,
        "kind",                  kind,
        "state",                 session_state_name(session->state),
        "process_id",            has_process ? session->process.text : NULL,
        "reconnect_count",       (json_int_t)session->reconnect_count,
        "last_reconnect_reason", session->reconnect_count > 0 ? "client_reconnected" : NULL,
        "scopes",                kind, ":connect",
        "target_port",           integer_unless_zero(target->port),
        "target_protocol",       text_unless_empty(session_protocol_name(target->protocol)),
        "target_path",           text_unless_empty(target->path),
        "attach",                token ? render_attach(session, token, url_prefix) : NULL,
        "created_at",            render_time(session->created_at),
        "updated_at",            render_time(session->updated_at),
        "expires_at",            render_time(session->expires_at));
    /* clang-format on */
}

json_t *space_render_command(const struct session *session, const struct token *token,
                             const char *url_prefix) {
    /* clang-format off */
    return json_pack("{s:s, s:s, s:s, s:s, s:o, s:o, s:o, s:o}",
        "session_id", session->id.text,
        "process_id", session->process.text,
        "sandbox_id", session->sandbox.text,
        "state",      session->started ? "open" : "pending",
        "attach",     render_attach(session, token, url_prefix),
        "created_at", render_time(session->created_at),
        "updated_at", render_time(session->updated_at),
        "expires_at", render_time(session->expires_at));
    /* clang-format on */
}
