#include "api/space/first_frame.h"

#include "api/space/client_frames.h"
#include "api/space/frames.h"
#include "api/space/session_stream.h"
#include "api/space/space.h"
#include "base/text.h"
#include "control/sessions.h"
#include "http/websocket_server.h"

#define STRANGERS_MAX 128
#define ATTACH_PATIENCE (5 * SECOND)

static int receive_token(struct websocket *websocket, char **ret_token, struct error *error) {
    struct websocket_message message;
    int result = websocket_receive(websocket, &message, deadline_in(ATTACH_PATIENCE), error);
    if (result == -ERROR_TIMED_OUT)
        return frame_error(error, ERROR_UNAUTHORIZED, "attach_deadline_exceeded",
                           "no attach frame came within %d s", (int)(ATTACH_PATIENCE / SECOND));
    TRY(result);

    AUTO(json_decref) json_t *frame = NULL;
    const char *type = NULL;
    TRY(client_frame_parse(&message, &frame, &type, error));
    if (!text_equal(type, "attach"))
        return frame_error(error, ERROR_UNAUTHORIZED, "attach_required",
                           "the first frame must be {\"type\": \"attach\", \"token\": TOKEN}");
    if (body_get_text(frame, "token", ret_token, NULL) <= 0)
        return frame_error(error, ERROR_INVALID, "attach_frame_invalid",
                           "the attach frame needs the attach token, as a string in \"token\"");
    return 0;
}

static int authenticate(struct api_call *call, const struct session_id *id, struct error *error) {
    AUTO_FREE char *token = NULL;
    TRY(receive_token(call->websocket, &token, error));

    struct error refusal;
    int result = control_authenticate_session(call->control, id, token, &call->session, &refusal);
    if (result == -ERROR_UNAUTHORIZED)
        return frame_error(error, ERROR_UNAUTHORIZED, "invalid_token", "%s", refusal.message);
    return result < 0 ? error_copy(error, &refusal) : 0;
}

/* Anyone may open one of these, so only a few are waited for at once. */
static int admit_stranger(struct api_call *call, const struct session_id *id, struct error *error) {
    struct space *space = call->context;
    int result = space->stranger_count++ < STRANGERS_MAX
                     ? authenticate(call, id, error)
                     : frame_error(error, ERROR_BUSY, "too_many_unauthenticated_sockets",
                                   "%d WebSockets have yet to show a token; try again, or send "
                                   "the token in the handshake",
                                   STRANGERS_MAX);
    space->stranger_count--;
    return result;
}

int space_serve_after_first_frame(struct api_call *call, const struct session_id *id,
                                  struct error *error) {
    AUTO(websocket_free) struct websocket *websocket = NULL;
    TRY(websocket_accept(call->exchange, NULL, CLIENT_FRAME_SIZE_MAX, &websocket, error));

    call->websocket = websocket;
    if (admit_stranger(call, id, error) < 0 || call->match.route->handle(call, error) < 0)
        session_stream_refuse(call, error);
    call->websocket = NULL;
    return 0;
}
