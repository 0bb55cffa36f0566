#include "cli/client/remote_socket.h"

#include <inttypes.h>
#include <signal.h>

#include "base/io.h"
#include "base/text.h"
#include "cli/signals.h"
#include "cli/text/local_terminal.h"
#include "http/websocket_client.h"

#define FAREWELL_PATIENCE SECOND

/* No frame of input has it. */
#define RESIZE_SEQ "0"

struct conversation {
    struct remote *remote;
    struct remote_stream *stream;
    struct remote_input *input;
    struct websocket *websocket;
    struct local_terminal terminal;
    bool size_refused; /* as it is while the sandbox is paused */
};

static void conversation_end(struct conversation *conversation) {
    local_terminal_release(&conversation->terminal);
    websocket_free(conversation->websocket);
}
DEFINE_AUTO_VALUE(struct conversation, conversation_end)

static int open_socket(struct conversation *conversation, const char *url, const char *token,
                       struct error *error) {
    AUTO(text_list_clear) struct text_list headers = {0};
    TRY(client_add_bearer(&headers, token, error));
    text_list_add_format(&headers, "Last-Event-ID: %" PRIu64, conversation->stream->last_id);
    const struct websocket_request request = {
        .url = url,
        .headers = headers,
        .message_max = STREAM_EVENT_SIZE_MAX,
        .deadline = deadline_in_scaled(STREAM_SILENCE_MAX),
        .cancel_fd = conversation->remote->cancel_fd,
    };

    AUTO(client_reply_clear) struct client_reply reply = {0};
    int result = websocket_connect(NULL, &request, &reply, &conversation->websocket, error);
    conversation->stream->retry_after = reply.retry_after;
    TRY(result);
    return conversation->websocket ? 0 : remote_refusal(&reply, error);
}

/* Takes over the frame. */
static int send_frame(struct conversation *conversation, json_t *frame, struct error *error) {
    AUTO_FREE char *text = json_dumps(frame, JSON_COMPACT);
    json_decref(frame);
    int result =
        websocket_queue(conversation->websocket, WEBSOCKET_TEXT, text, strlen(text), error);

    /* What the server said before it closed is still to be read, and then that shows. */
    return result == -ERROR_DISCONNECTED ? 0 : result;
}

static int send_input(struct conversation *conversation, struct error *error) {
    for (json_t *frame; (frame = remote_input_next_frame(conversation->input));)
        TRY(send_frame(conversation, frame, error));
    return 0;
}

static int send_size(struct conversation *conversation, struct error *error) {
    signals_take(conversation->terminal.resizes);
    json_t *frame = local_terminal_size();
    json_object_set_new(frame, "type", json_string("resize"));
    json_object_set_new(frame, "seq", json_integer(0));
    return send_frame(conversation, frame, error);
}

/* Returns whether the command can be followed all the same. */
static bool take_error(struct conversation *conversation, const json_t *frame) {
    /* As in a pipeline, a command need not read all that it is given. */
    if (text_equal(remote_text(frame, "code"), "input_closed")) {
        conversation->input->refused = true;
        return true;
    }

    const json_t *details = json_object_get(frame, "details");
    for (size_t i = 0; i < json_array_size(details); i++) {
        const json_t *detail = json_array_get(details, i);
        if (text_equal(remote_text(detail, "key"), "seq") &&
            text_equal(remote_text(detail, "value"), RESIZE_SEQ)) {
            conversation->size_refused = true;
            return true;
        }
    }
    return false;
}

static int take_message(struct conversation *conversation, const struct websocket_message *message,
                        struct error *error) {
    json_auto_t *frame = json_loadb((const char *)message->data, message->length, 0, NULL);
    const char *type = remote_text(frame, "type");
    if (!*type)
        return error_set(error, ERROR_PROTOCOL, "the server sent a malformed frame");

    if (text_equal(type, "error") && take_error(conversation, frame))
        return 0;
    if (!text_equal(type, "error") && TAKE(conversation->size_refused, false))
        TRY(send_size(conversation, error));
    if (text_equal(type, "input_accepted"))
        return remote_input_accept(conversation->input, frame, error);

    const json_t *id = json_object_get(frame, "event_id");
    return remote_stream_take(conversation->stream, type, frame,
                              id ? (uint64_t)json_integer_value(id) : conversation->stream->last_id,
                              error);
}

/* `wait` is false when there may be more to receive. */
static int serve_our_side(struct conversation *conversation, bool wait, struct error *error) {
    struct websocket *websocket = conversation->websocket;
    struct pollfd fds[] = {
        {conversation->remote->cancel_fd, POLLIN, 0},
        {conversation->terminal.resizes, POLLIN, 0},
        {remote_input_has_room(conversation->input) ? STDIN_FILENO : -1, POLLIN, 0},
        websocket_poll_entry(websocket, true),
    };
    int ready =
        io_poll(fds, ARRAY_SIZE(fds), deadline_in(wait ? WEBSOCKET_PING_INTERVAL : 0), error);
    if (ready < 0 && ready != -ERROR_TIMED_OUT)
        return ready;

    if (fds[0].revents)
        return error_set(error, ERROR_INTERRUPTED, "a signal arrived");
    if (fds[1].revents)
        TRY(send_size(conversation, error));
    if (fds[2].revents)
        TRY(remote_input_read(conversation->input, STDIN_FILENO, error));
    TRY(send_input(conversation, error));

    if (wait && ready < 0)
        websocket_ping(websocket, NULL);
    websocket_send_available(websocket, NULL);
    return 0;
}

/* One message in each turn, so that a flood of output does not keep a key waiting. */
static int converse(struct conversation *conversation, struct error *error) {
    struct websocket *websocket = conversation->websocket;
    for (;;) {
        struct websocket_message message;
        bool received = TRY(websocket_receive_available(websocket, &message, error));
        int64_t silence = clock_monotonic() - websocket_last_heard(websocket);
        if (received)
            TRY(take_message(conversation, &message, error));
        else if (silence > STREAM_SILENCE_MAX * deadline_scale())
            return error_set(error, ERROR_TIMED_OUT, "the server has fallen silent");
        TRY(serve_our_side(conversation, !received, error));
    }
}

/* A command that carries on without us must not wait for more input for ever. */
static void end_input(struct conversation *conversation) {
    struct deadline deadline = deadline_in_scaled(FAREWELL_PATIENCE);
    conversation->input->ended = true;
    send_input(conversation, NULL);

    struct websocket_message message;
    while (!deadline_passed(deadline) &&
           websocket_receive(conversation->websocket, &message, deadline, NULL) > 0) {
        json_auto_t *frame = json_loadb((const char *)message.data, message.length, 0, NULL);
        if (text_equal(remote_text(frame, "type"), "control_accepted"))
            return;
    }
}

int remote_socket_serve(struct remote *remote, struct remote_stream *stream,
                        struct remote_input *input, const char *url, const char *token,
                        struct error *error) {
    AUTO(conversation_end) struct conversation conversation = {
        .remote = remote, .stream = stream, .input = input, .terminal = LOCAL_TERMINAL_UNTAKEN};
    TRY(open_socket(&conversation, url, token, error));
    remote_input_rewind(input);
    if (input->kind == INPUT_KEYBOARD) {
        TRY(local_terminal_take(&conversation.terminal, error));
        TRY(send_size(&conversation, error));
    }

    uint64_t progress = stream->last_id + input->accepted;
    struct deadline working_from = deadline_in(STREAM_WORKING_AGE);
    int result = converse(&conversation, error);
    stream->was_working =
        stream->last_id + input->accepted > progress || deadline_passed(working_from);

    bool leaving =
        signals_is_pending(SIGTERM) || signals_is_pending(SIGHUP) || signals_is_pending(SIGQUIT);
    if (leaving && input->kind == INPUT_STREAM && !input->ended && !input->refused)
        end_input(&conversation);
    return result;
}
