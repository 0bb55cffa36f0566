#include "api/space/session_stream.h"

#include "api/space/client_frames.h"
#include "api/space/errors.h"
#include "api/space/routes.h"
#include "base/memory.h"
#include "control/cluster/cluster.h"
#include "http/websocket_server.h"

/* For a client to take what was sent: as long as on an event stream, unless something is amiss. */
#define WRITE_PATIENCE (15 * MINUTE)
#define HURRIED_PATIENCE SECOND

/* Closing a socket that then receives something resets it, and the client could lose the end of the
 * output. So its own close is waited for. */
#define FAREWELL_PATIENCE (30 * SECOND)

struct session_stream {
    struct api_call *call;
    const struct session_hold *hold;
    struct frames frames;
    struct sse_writer writer;

    /* For a WebSocket. */
    struct websocket *accepted; /* NULL if it is the call's */
    struct client_reader *reader;
    struct deadline ping_due;
};

static void close_websocket(struct websocket *websocket, enum websocket_close_code code,
                            bool hurried) {
    websocket_close(websocket, code, NULL,
                    deadline_in(hurried ? HURRIED_PATIENCE : WRITE_PATIENCE));

    struct deadline deadline = deadline_in(hurried ? HURRIED_PATIENCE : FAREWELL_PATIENCE);
    struct websocket_message ignored;
    while (!deadline_passed(deadline) &&
           websocket_receive(websocket, &ignored, deadline, NULL) >= 0) {
    }
}

static enum websocket_close_code close_code_for(const struct error *failure) {
    struct error_form form = space_error_form(PLANE_DATA, failure);
    if (form.status >= 500)
        return WEBSOCKET_CLOSE_INTERNAL_ERROR;
    return form.retry_after > 0 ? WEBSOCKET_CLOSE_TRY_LATER : WEBSOCKET_CLOSE_POLICY;
}

static bool is_stopping(const struct api_call *call) {
    return http_exchange_is_stopping(call->exchange) ||
           control_phase(call->control) == CONTROL_DRAINING;
}

/* A stream that merely stops, with no `closed`, tells its client that it may come back. */
static void add_failure(struct api_call *call, struct frames *frames, const struct error *failure) {
    if (failure->code == ERROR_DISCONNECTED)
        return;
    if (space_error_form(PLANE_DATA, failure).status >= 500)
        api_call_log(call, failure);
    frames_add_failure(frames, failure);
}

static void fail_websocket(struct api_call *call, struct frames *frames,
                           const struct error *failure) {
    if (is_stopping(call)) {
        close_websocket(frames->websocket, WEBSOCKET_CLOSE_RESTARTING, true);
        return;
    }
    add_failure(call, frames, failure);
    close_websocket(frames->websocket, close_code_for(failure), true);
}

void session_stream_refuse(struct api_call *call, const struct error *failure) {
    AUTO(frames_clear) struct frames frames = frames_on_websocket(call->websocket, false);
    fail_websocket(call, &frames, failure);
}

static int open_websocket(struct session_stream *stream, struct error *error) {
    struct api_call *call = stream->call;
    if (!call->websocket)
        TRY(websocket_accept(call->exchange, call->token_protocol, CLIENT_FRAME_SIZE_MAX,
                             &stream->accepted, error));

    bool resumable = http_request_header(call->request, "Last-Event-ID") != NULL;
    stream->frames = frames_on_websocket(call->websocket ?: stream->accepted, resumable);
    stream->ping_due = deadline_in(WEBSOCKET_PING_INTERVAL);
    return 0;
}

int session_stream_open(struct api_call *call, const struct session_hold *hold,
                        struct session_stream **ret_stream, struct error *error) {
    AUTO(session_stream_free) struct session_stream *stream = NEW(struct session_stream);
    stream->call = call;
    stream->hold = hold;

    /* Until its stream ends, a client that has vanished keeps the session from its owner. */
    http_exchange_watch_client(call->exchange);
    if (session_stream_is_websocket(call)) {
        TRY(open_websocket(stream, error));
    } else {
        TRY(http_stream_hurry_on(call->exchange, session_hold_fd(hold), error));
        stream->writer = sse_writer_begin(call->exchange);
        stream->frames.writer = &stream->writer;
    }

    stream->frames.process_id = call->session.process.text;
    frames_add_attached(&stream->frames, &call->session.id, control_worker_id(call->control));
    *ret_stream = TAKE_POINTER(stream);
    return 0;
}

bool session_stream_is_websocket(const struct api_call *call) {
    return call->match.route->handle == space_serve_attach;
}

struct frames *session_stream_frames(struct session_stream *stream) {
    return &stream->frames;
}

static int flush_websocket(struct session_stream *stream, struct error *error) {
    struct websocket *websocket = stream->frames.websocket;

    /* Only now, so that no reply comes before the opening frames. */
    if (!stream->reader)
        TRY(client_reader_start(stream->call, &stream->frames, session_hold_fd(stream->hold),
                                &stream->reader, error));

    if (deadline_passed(stream->ping_due)) {
        stream->ping_due = deadline_in(WEBSOCKET_PING_INTERVAL);
        websocket_ping(websocket, NULL);
    }

    struct deadline deadline = deadline_in(WRITE_PATIENCE);
    int left = 0;
    while ((left = websocket_send_available(websocket, NULL)) > 0) {
        struct pollfd fds[] = {
            {http_exchange_socket(stream->call->exchange), POLLOUT, 0},
            {session_stream_socket(stream), POLLRDHUP, 0},
            {session_hold_fd(stream->hold), POLLIN, 0},
        };
        if (io_poll(fds, ARRAY_SIZE(fds), deadline, NULL) < 0 || fds[1].revents)
            break;
        TRY(session_hold_check(stream->hold, error));
    }

    if (left != 0 || stream->frames.failed)
        return error_set(error, ERROR_DISCONNECTED, "the client takes no more");
    return 0;
}

int session_stream_flush(struct session_stream *stream, struct error *error) {
    if (stream->frames.websocket)
        return flush_websocket(stream, error);

    int result = sse_writer_flush(&stream->writer, error);
    if (result >= 0 || stream->writer.batch.failed)
        return result;

    TRY(session_hold_check(stream->hold, error));
    return error_set(error, ERROR_DISCONNECTED, "the client takes no more");
}

struct deadline session_stream_keep_alive_due(const struct session_stream *stream) {
    return stream->frames.websocket ? stream->ping_due : stream->writer.keep_alive_due;
}

int session_stream_socket(const struct session_stream *stream) {
    return stream->reader ? client_reader_socket(stream->reader)
                          : http_exchange_socket(stream->call->exchange);
}

void session_stream_stop_listening(struct session_stream *stream) {
    if (stream->reader)
        client_reader_stop(stream->reader);
}

static void end_websocket(struct session_stream *stream, const struct error *failure) {
    bool asked_to_close = stream->reader && client_reader_stop(stream->reader);
    if (failure && (failure->code != ERROR_DISCONNECTED || !asked_to_close)) {
        fail_websocket(stream->call, &stream->frames, failure);
        return;
    }

    if (failure)
        frames_add_closed(&stream->frames, "client_closed");
    close_websocket(stream->frames.websocket, WEBSOCKET_CLOSE_NORMAL, false);
}

void session_stream_end(struct session_stream *stream, const struct error *failure) {
    if (stream->frames.websocket) {
        end_websocket(stream, failure);
        return;
    }

    if (failure)
        add_failure(stream->call, &stream->frames, failure);
    sse_writer_end(&stream->writer);
}

void session_stream_free(struct session_stream *stream) {
    if (!stream)
        return;

    client_reader_free(stream->reader);
    websocket_free(stream->accepted);
    frames_clear(&stream->frames);
    sse_writer_clear(&stream->writer);
    free(stream);
}
