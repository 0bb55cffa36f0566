/* A client's stream of a session's frames: server-sent events on /events, a WebSocket on /attach.
 * One handler serves both, on its own thread alone:
 *
 *     do what may fail with an HTTP error, such as control_hold_session()
 *     TRY(session_stream_open(call, hold, &stream, error));
 *     until the end, or until session_stream_flush() fails
 *         wait for news, for session_stream_socket(), or until session_stream_keep_alive_due()
 *         frames_add(session_stream_frames(stream), ...)
 *     free the hold, so that a client that comes straight back finds the session free
 *     session_stream_end(stream, failure);
 *
 * On a WebSocket, other threads answer the client's frames meanwhile. */
#pragma once

#include "api/call.h"
#include "api/space/frames.h"
#include "control/sessions.h"

struct session_stream;

/* Whether the call is for /attach. */
bool session_stream_is_websocket(const struct api_call *call);

/* Answers the call, and adds the `attached` frame. Once it has succeeded, the handler returns 0.
 * The hold must last until the last flush. */
int session_stream_open(struct api_call *call, const struct session_hold *hold,
                        struct session_stream **ret_stream, struct error *error);

struct frames *session_stream_frames(struct session_stream *stream);

/* Sends the frames that were added, or a keep-alive if one is due. ERROR_DISCONNECTED if the client
 * is past being written to. It may also fail as session_hold_check() does. */
int session_stream_flush(struct session_stream *stream, struct error *error);

struct deadline session_stream_keep_alive_due(const struct session_stream *stream);

/* Poll it for POLLRDHUP, which comes when the client has gone or has asked to close, or the server
 * is stopping. It is what control/ takes as `client_socket`. */
int session_stream_socket(const struct session_stream *stream);

/* Waits for the answers to client frames that are under way. No later frame is answered. */
void session_stream_stop_listening(struct session_stream *stream);

/* Sends the last frames and ends the stream. `failure` is NULL if the handler has added `closed`.
 * ERROR_DISCONNECTED stands for what session_stream_socket() told of, and a failure of
 * session_hold_check() becomes `closed` with its reason. Any other is `error` and `closed`. */
void session_stream_end(struct session_stream *stream, const struct error *failure);

void session_stream_free(struct session_stream *stream);
DEFINE_AUTO_POINTER(struct session_stream, session_stream_free)

/* Ends `call->websocket`, on which no stream was opened, in the same way. */
void session_stream_refuse(struct api_call *call, const struct error *failure);
