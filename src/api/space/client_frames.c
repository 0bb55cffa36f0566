#include "api/space/client_frames.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "api/space/input_queue.h"
#include "api/space/parse.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

/* For input that is still queued when the stream ends. */
#define INPUT_GRACE (2 * SECOND)

/* The largest integer that every JSON reader keeps exactly. */
#define COUNTER_MAX ((INT64_C(1) << 53) - 1)

struct client_reader {
    const struct api_call *call;
    struct frames replies;
    struct input_queue *input; /* NULL until there is some */
    int hold_fd;

    /* A pair. Each thread shuts its own end to tell the other that it is done. */
    int handler_end;
    int own_end;

    pthread_t thread;
    bool running;
    bool asked_to_close;
};

int client_frame_parse(const struct websocket_message *message, json_t **ret_frame,
                       const char **ret_type, struct error *error) {
    if (message->kind != WEBSOCKET_TEXT)
        return frame_error(error, ERROR_INVALID, "binary_client_frames_not_supported",
                           "send JSON in text frames, with input in \"data_base64\"");

    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(CLIENT_FRAME_SIZE_MAX);
    buffer_append(&text, message->data, message->length);
    if (body_parse(&text, ret_frame, NULL) < 0 ||
        !(*ret_type = json_string_value(body_member(*ret_frame, "type"))))
        return frame_error(error, ERROR_INVALID, "attach_frame_invalid",
                           "a frame must be a JSON object with a \"type\"");
    return 0;
}

static int get_counter(const json_t *frame, const char *name, int64_t *ret_value,
                       struct error *error) {
    int64_t value = 0;
    int found = body_get_integer(frame, name, &value, NULL);
    if (found < 0 || value < 0 || value > COUNTER_MAX)
        return frame_error(error, ERROR_INVALID, "attach_frame_invalid",
                           "%s must be an integer from 0 to 2^53-1", name);
    if (found)
        *ret_value = value;
    return found;
}

static int need_process(const struct client_reader *reader, const char *code, struct error *error) {
    if (!session_kind_has_process(reader->call->session.kind))
        return frame_error(error, ERROR_INVALID, code, "session %s has no process",
                           reader->call->session.id.text);
    return 0;
}

static int need_queue(struct client_reader *reader, struct error *error) {
    TRY(need_process(reader, "input_not_supported", error));
    return reader->input ? 0
                         : input_queue_start(reader->call, &reader->replies, &reader->input, error);
}

static int serve_input(struct client_reader *reader, const json_t *frame, int64_t seq,
                       struct error *error) {
    int64_t offset = 0;
    int has_offset = TRY(get_counter(frame, "offset", &offset, error));

    const json_t *text = body_member(frame, "data_base64");
    AUTO(buffer_clear) struct buffer data = BUFFER_WITH_LIMIT(CLIENT_FRAME_SIZE_MAX);
    if (!json_is_string(text) ||
        !base64_decode(&data, json_string_value(text), json_string_length(text)))
        return frame_error(error, ERROR_INVALID, "attach_frame_invalid",
                           "data_base64 must be base64, in the standard alphabet and padded");

    TRY(need_queue(reader, error));
    input_queue_add(reader->input, seq, has_offset ? (uint64_t)offset : INPUT_AT_THE_END, &data);
    return 0;
}

static int serve_close_stdin(struct client_reader *reader, const json_t *frame, int64_t seq,
                             struct error *error) {
    int64_t offset = 0;
    int has_offset = TRY(get_counter(frame, "offset", &offset, error));
    TRY(need_queue(reader, error));
    input_queue_add_end(reader->input, seq, has_offset ? (uint64_t)offset : INPUT_AT_THE_END);
    return 0;
}

static int serve_signal(struct client_reader *reader, const json_t *frame, int64_t seq,
                        struct error *error) {
    const struct session *session = &reader->call->session;
    TRY(need_process(reader, "unsupported_session_kind", error));
    TRY(control_signal_process(reader->call->control, &session->sandbox, session->process.text,
                               json_integer_value(body_member(frame, "signal")), error));
    frames_add_accepted(&reader->replies, seq);
    return 0;
}

static int serve_resize(struct client_reader *reader, const json_t *frame,
                        int64_t seq __attribute__((unused)), struct error *error) {
    const struct session *session = &reader->call->session;
    struct terminal_size size;
    if (space_parse_terminal_size(frame, "resize", &size, error) < 0)
        return frame_error_name(error, "invalid_resize");
    TRY(need_process(reader, "resize_not_supported", error));

    int result = control_resize_terminal(reader->call->control, &session->sandbox,
                                         session->process.text, size, error);
    return result == -ERROR_INVALID ? frame_error_name(error, "resize_not_supported") : result;
}

static int serve_heartbeat(struct client_reader *reader,
                           const json_t *frame __attribute__((unused)), int64_t seq,
                           struct error *error __attribute__((unused))) {
    frames_add_accepted(&reader->replies, seq);
    return 0;
}

static const struct {
    const char *type;
    int (*serve)(struct client_reader *reader, const json_t *frame, int64_t seq,
                 struct error *error);
} frame_types[] = {
    {"input", serve_input},   {"close_stdin", serve_close_stdin}, {"signal", serve_signal},
    {"resize", serve_resize}, {"heartbeat", serve_heartbeat},
};

static int serve_frame(struct client_reader *reader, const struct websocket_message *message,
                       int64_t *seq, struct error *error) {
    AUTO(json_decref) json_t *frame = NULL;
    const char *type = NULL;
    TRY(client_frame_parse(message, &frame, &type, error));
    TRY(get_counter(frame, "seq", seq, error));

    for (size_t i = 0; i < ARRAY_SIZE(frame_types); i++)
        if (text_equal(type, frame_types[i].type))
            return frame_types[i].serve(reader, frame, *seq, error);

    if (text_equal(type, "attach"))
        return frame_error(error, ERROR_INVALID, "already_attached",
                           "this WebSocket is attached already");
    if (!text_equal(type, "close"))
        return frame_error(error, ERROR_INVALID, "attach_frame_invalid",
                           "there is no frame of type \"%.64s\"", type);
    reader->asked_to_close = true;
    return 0;
}

/* Returns whether there was a frame. One that fails is answered, and the stream goes on. */
static int serve_next(struct client_reader *reader) {
    struct websocket_message message;
    if (!TRY(websocket_receive_available(reader->replies.websocket, &message, NULL)))
        return 0;

    struct error failure;
    int64_t seq = 0;
    if (serve_frame(reader, &message, &seq, &failure) < 0)
        frames_add_refusal(&reader->replies, seq, &failure);
    return 1;
}

/* Returns false if the session was revoked, which the handler finds out for itself. */
static bool serve_client(struct client_reader *reader) {
    struct websocket *websocket = reader->replies.websocket;
    for (int served = 1; served >= 0 && !reader->asked_to_close && !reader->replies.failed;) {
        bool receiving = !reader->input || input_queue_has_room(reader->input);
        struct pollfd fds[] = {
            websocket_poll_entry(websocket, receiving),
            {reader->hold_fd, POLLIN, 0},
            {reader->own_end, POLLRDHUP, 0},
            {reader->input ? input_queue_progress_fd(reader->input) : -1, POLLIN, 0},
        };
        int ready = io_poll(fds, ARRAY_SIZE(fds),
                            receiving && served ? deadline_in(0) : DEADLINE_NEVER, NULL);
        if (fds[1].revents)
            return false;
        if ((ready < 0 && ready != -ERROR_TIMED_OUT) || fds[2].revents ||
            (!receiving && (fds[0].revents & ~POLLOUT)))
            break;

        websocket_send_available(websocket, NULL);
        if (receiving)
            served = serve_next(reader);
    }
    return true;
}

static void *run(void *argument) {
    struct client_reader *reader = argument;
    bool allowed = serve_client(reader);

    if (reader->input && allowed && !http_exchange_is_stopping(reader->call->exchange))
        input_queue_drain(reader->input, deadline_in_scaled(INPUT_GRACE));
    input_queue_free(TAKE_POINTER(reader->input));
    if (allowed)
        shutdown(reader->own_end, SHUT_WR);
    return NULL;
}

int client_reader_start(const struct api_call *call, const struct frames *frames, int hold_fd,
                        struct client_reader **ret_reader, struct error *error) {
    AUTO(client_reader_free) struct client_reader *reader = NEW(struct client_reader);
    *reader = (struct client_reader){
        .call = call,
        .replies = frames_beside(frames),
        .hold_fd = fcntl(hold_fd, F_DUPFD_CLOEXEC, 0),
        .handler_end = -1,
        .own_end = -1,
    };
    if (reader->hold_fd < 0)
        return error_system(error, "cannot serve a WebSocket");
    TRY(io_socket_pair(&reader->handler_end, &reader->own_end, error));
    TRY(thread_start(run, reader, &reader->thread, error));

    reader->running = true;
    *ret_reader = TAKE_POINTER(reader);
    return 0;
}

int client_reader_socket(const struct client_reader *reader) {
    return reader->handler_end;
}

bool client_reader_stop(struct client_reader *reader) {
    if (TAKE(reader->running, false)) {
        shutdown(reader->handler_end, SHUT_WR);
        pthread_join(reader->thread, NULL);
    }
    return reader->asked_to_close;
}

void client_reader_free(struct client_reader *reader) {
    if (!reader)
        return;

    client_reader_stop(reader);
    frames_clear(&reader->replies);
    close_fd(&reader->hold_fd);
    close_fd(&reader->handler_end);
    close_fd(&reader->own_end);
    free(reader);
}
