#include "cli/verbs/forward_session.h"

#include "base/text.h"
#include "base/thread.h"
#include "http/tunnel_protocol.h"
#include "http/websocket_client.h"

/* The server may take 45 s to wake the sandbox, and 30 s more to reach the port. */
#define CONNECT_PATIENCE (90 * SECOND)

/* Another thread may replace a token that is on its way. */
#define TRIES_MAX 3

static void keep_token(struct forward_session *session, const json_t *reply) {
    free(session->token);
    session->token = text_duplicate(remote_text(json_object_get(reply, "attach"), "token"));
}

int forward_session_create(struct remote *remote, const struct sandbox_id *id, uint16_t port,
                           struct forward_session *session, struct error *error) {
    AUTO_FREE char *path = text_format("/v1/sandboxes/%s/port-sessions", id->text);
    json_auto_t *body = json_pack("{s:i, s:s}", "port", port, "protocol", "tcp");
    json_auto_t *reply = NULL;
    struct session_id own;
    TRY(remote_send(remote, "POST", path, body, &reply, error));
    TRY(session_id_parse(remote_text(reply, "id"), &own, error));

    *session = (struct forward_session){
        .remote = remote,
        .path = text_format("/v1/sandboxes/%s/sessions/%s", id->text, own.text),
        .url = text_format("%s/v1/sessions/%s/attach", remote->endpoints.data_plane, own.text),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    keep_token(session, reply);
    return 0;
}

static int renew_locked(struct forward_session *session, struct error *error) {
    AUTO_FREE char *path = text_format("%s:token", session->path);
    json_auto_t *reply = NULL;
    session->remote->given_up = false;
    TRY(remote_send(session->remote, "POST", path, NULL, &reply, error));
    keep_token(session, reply);
    return 0;
}

int forward_session_renew(struct forward_session *session, struct error *error) {
    LOCK_SCOPE(&session->lock);
    return renew_locked(session, error);
}

/* Replaces `*token`, which is NULL or has been refused, with one that has not. */
static int next_token(struct forward_session *session, char **token, struct error *error) {
    LOCK_SCOPE(&session->lock);
    if (*token && text_equal(*token, session->token))
        TRY(renew_locked(session, error));

    free(*token);
    *token = text_duplicate(session->token);
    return 0;
}

static int connect_with(const struct forward_session *session, const char *token, int stop_fd,
                        struct websocket **ret_websocket, struct error *error) {
    AUTO(text_list_clear) struct text_list headers = {0};
    TRY(client_add_bearer(&headers, token, error));

    const struct websocket_request request = {
        .url = session->url,
        .headers = headers,
        .protocol = TUNNEL_HALF_CLOSE,
        .message_max = TUNNEL_MESSAGE_MAX,
        .deadline = deadline_in_scaled(CONNECT_PATIENCE),
        .cancel_fd = stop_fd,
    };
    AUTO(client_reply_clear) struct client_reply reply = {0};
    TRY(websocket_connect(NULL, &request, &reply, ret_websocket, error));
    return *ret_websocket ? 0 : remote_refusal(&reply, error);
}

int forward_session_connect(struct forward_session *session, int stop_fd,
                            struct websocket **ret_websocket, bool *ret_ended,
                            struct error *error) {
    AUTO_FREE char *token = NULL;
    int result = -ERROR_UNAUTHORIZED;

    for (unsigned tries = 0; result == -ERROR_UNAUTHORIZED && tries < TRIES_MAX; tries++) {
        result = next_token(session, &token, error);
        *ret_ended = result == -ERROR_CONFLICT || result == -ERROR_NOT_FOUND;
        TRY(result);
        result = connect_with(session, token, stop_fd, ret_websocket, error);
    }
    return result;
}

void forward_session_clear(struct forward_session *session) {
    struct remote *remote = session->remote;
    if (!remote)
        return;

    /* One try, which the signal that ends the program must not cancel. */
    int cancel_fd = TAKE_FD(remote->cancel_fd);
    remote->given_up = true;
    remote_send(remote, "DELETE", session->path, NULL, NULL, &(struct error){0});
    remote->cancel_fd = cancel_fd;

    free(session->path);
    free(session->url);
    free(session->token);
    *session = (struct forward_session){0};
}
