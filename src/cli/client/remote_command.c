#include "cli/client/remote_command.h"

#include <limits.h>
#include <signal.h>

#include "base/crypto.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/client/remote_socket.h"
#include "cli/signals.h"
#include "cli/text/local_terminal.h"

struct relay {
    struct remote *remote;
    struct remote_command *command;
    struct request_id key; /* of the create, which gives a new token each time it is replayed */
    struct remote_stream stream;
    struct remote_input input;
    size_t written;   /* of an event that a signal cut short, and that will come again */
    bool interrupted; /* the command was sent SIGINT */
};

static void relay_clear(struct relay *relay) {
    remote_input_clear(&relay->input);
}
DEFINE_AUTO_VALUE(struct relay, relay_clear)

/* Never blocks in write(), where a signal would go unnoticed. */
static int write_output(struct relay *relay, int fd, const struct buffer *output,
                        struct error *error) {
    for (size_t done; (done = relay->written) < output->length;) {
        struct pollfd fds[] = {{relay->remote->cancel_fd, POLLIN, 0}, {fd, POLLOUT, 0}};
        TRY(io_poll(fds, ARRAY_SIZE(fds), DEADLINE_NEVER, error));
        if (fds[0].revents != 0)
            return error_set(error, ERROR_INTERRUPTED, "a signal arrived");

        ssize_t step = write(fd, output->data + done, MIN(output->length - done, PIPE_BUF));
        if (step < 0 && errno == EPIPE)
            relay->command->end = COMMAND_UNREAD;
        if (step < 0 && errno != EAGAIN && errno != EINTR)
            return error_system(error, "cannot write the command's output");
        relay->written += (size_t)MAX(step, 0);
    }
    relay->written = 0;
    return 0;
}

static int copy_output(struct relay *relay, int fd, const json_t *frame, struct error *error) {
    const char *encoded = json_string_value(json_object_get(frame, "data_base64"));
    AUTO(buffer_clear) struct buffer output = BUFFER_WITH_LIMIT(STREAM_EVENT_SIZE_MAX);
    if (!encoded || !base64_decode(&output, encoded, strlen(encoded)) || output.failed)
        return error_set(error, ERROR_PROTOCOL, "the server sent output that is not base64");
    if (!relay->command->take_output)
        return write_output(relay, fd, &output, error);

    relay->command->take_output(relay->command->context, fd, &output);
    return 0;
}

static int note_exit(struct relay *relay, const json_t *frame, struct error *error) {
    struct remote_command *command = relay->command;
    const json_t *code = json_object_get(frame, "exit_code");
    json_int_t value = json_integer_value(code);
    const char *status = remote_text(frame, "status");
    if (!json_is_integer(code) || value < 0 || value > UINT8_MAX || text_equal(status, "unknown"))
        return error_set(error, ERROR_PROTOCOL, "the command ended, but its status is unknown");

    command->exit_code = (int)value;
    command->output_lost |= json_is_true(json_object_get(frame, "output_truncated"));
    if (text_equal(status, "timed_out"))
        command->end = COMMAND_TIMED_OUT;
    else if (text_equal(remote_text(frame, "reason"), "out_of_memory"))
        command->end = COMMAND_OUT_OF_MEMORY;
    else
        command->end = COMMAND_EXITED;

    /* A shell stops its script only if what it ran has died of the Ctrl-C. */
    if (relay->interrupted && text_equal(status, "signaled") &&
        value == STATUS_SIGNAL_BASE + SIGINT)
        command->signal = SIGINT;
    return 0;
}

static int note_start(struct remote_command *command, struct error *error) {
    command->started = true;
    if (!command->detach)
        return 0;

    command->end = COMMAND_DETACHED;
    return error_set(error, ERROR_INTERRUPTED, "the stream is not wanted");
}

static int take_frame(void *context, const char *type, const json_t *frame, struct error *error) {
    struct relay *relay = context;
    if (text_equal(type, "process_started"))
        return note_start(relay->command, error);
    if (text_equal(type, "stdout"))
        return copy_output(relay, STDOUT_FILENO, frame, error);
    if (text_equal(type, "stderr"))
        return copy_output(relay, STDERR_FILENO, frame, error);
    if (text_equal(type, "process_exited"))
        return note_exit(relay, frame, error);
    if (text_equal(type, "closed") && text_equal(remote_text(frame, "reason"), "revoked"))
        return error_set(error, ERROR_FORBIDDEN, "the command's session was revoked");

    if (text_equal(type, "resync_required")) {
        relay->command->output_lost = true;
        relay->written = 0;
    }
    return 0;
}

/* The API has the same codes for a bad folder or user, so only the field tells them apart. */
static void note_refusal(struct remote_command *command, const struct error *refusal) {
    const char *field = error_find_detail(refusal, "field") ?: "";
    if (refusal->code != ERROR_BUSY && text_equal(field, "command[0]"))
        command->end =
            refusal->code == ERROR_NOT_FOUND ? COMMAND_NOT_FOUND : COMMAND_NOT_EXECUTABLE;
}

static int ask_for_token(struct relay *relay, json_t **ret_reply, struct error *error) {
    struct remote_command *command = relay->command;
    const char *sandbox = command->sandbox.text;
    AUTO_FREE char *path = command->request ? text_format("/v1/sandboxes/%s/commands", sandbox)
                                            : text_format("/v1/sandboxes/%s/sessions/%s:token",
                                                          sandbox, command->process.text);
    const struct remote_call call = {"POST", path, command->request, &relay->key, 0, NULL};
    return remote_call(relay->remote, &call, ret_reply, error);
}

static int follow_stream(struct relay *relay, struct error *error) {
    json_auto_t *session = NULL;
    struct session_id id;
    TRY(ask_for_token(relay, &session, error));
    TRY(session_id_parse(remote_text(session, "session_id"), &id, error));
    const char *token = remote_text(json_object_get(session, "attach"), "token");
    if (!token_has_shape(token, TOKEN_ATTACH))
        return error_set(error, ERROR_PROTOCOL, "the server's reply has no attach token");
    if (relay->command->request)
        relay->command->process = id;

    /* Not the reply's URL: the server does not get to choose where we connect. */
    bool has_input = relay->input.kind != INPUT_UNUSED;
    AUTO_FREE char *url = text_format("%s/v1/sessions/%s/%s", relay->remote->endpoints.data_plane,
                                      id.text, has_input ? "attach" : "events");
    int result = has_input ? remote_socket_serve(relay->remote, &relay->stream, &relay->input, url,
                                                 token, error)
                           : remote_stream_read(relay->remote, &relay->stream, url, token, error);
    if (result >= 0)
        return error_set(error, ERROR_DISCONNECTED, "the stream ended before the command did");
    note_refusal(relay->command, error);
    return result;
}

static bool has_ended(const struct remote_command *command) {
    return command->end == COMMAND_EXITED || command->end == COMMAND_TIMED_OUT ||
           command->end == COMMAND_OUT_OF_MEMORY || command->end == COMMAND_DETACHED;
}

int remote_command_signal(const struct remote *remote, const struct remote_command *command,
                          int number, struct error *error) {
    struct remote steadfast = *remote;
    steadfast.cancel_fd = -1;

    json_auto_t *body = number == SIGKILL ? NULL : json_pack("{s:i}", "signal", number);
    AUTO_FREE char *path = text_format("/v1/sandboxes/%s/processes/%s:%s", command->sandbox.text,
                                       command->process.text, body ? "signal" : "kill");
    return remote_send(&steadfast, "POST", path, body, NULL, error);
}

/* Returns whether the signal that has cut the stream has been dealt with. */
static bool pass_on_interrupt(struct relay *relay) {
    struct remote_command *command = relay->command;
    command->signal = signals_take(relay->remote->cancel_fd);
    if (command->signal != SIGINT || !command->request || !command->started ||
        command->input == INPUT_KEYBOARD || TAKE(relay->interrupted, true))
        return false;

    struct error ignored;
    if (remote_command_signal(relay->remote, command, SIGINT, &ignored) < 0)
        return false;
    command->signal = 0;
    return true;
}

static void ask_for_input(struct remote_command *command) {
    if (command->input == INPUT_STREAM)
        json_object_set_new(command->request, "stdin", json_true());
    if (command->input == INPUT_KEYBOARD)
        json_object_set_new(command->request, "pty", local_terminal_size());
}

/* A script's standard input is often a pipe that it does not mean to give, so a sandbox from before
 * commands took input runs the command as it did then. Returns whether that is to be tried. */
static bool go_without_input(struct relay *relay, const struct error *refusal) {
    if (relay->input.kind != INPUT_STREAM ||
        !text_equal(error_find_detail(refusal, "reason") ?: "", "agent_takes_no_input"))
        return false;

    log_warning("the command gets no input: %s", refusal->message);
    relay->input.kind = INPUT_UNUSED;
    return true;
}

int remote_command_follow(struct remote *remote, struct remote_command *command,
                          struct error *error) {
    AUTO(relay_clear) struct relay relay = {.remote = remote,
                                            .command = command,
                                            .key = request_id_generate(),
                                            .input.kind = command->input};
    relay.stream = (struct remote_stream){.deliver = take_frame, .context = &relay};
    ask_for_input(command);

    for (struct retry retry = {0};;) {
        follow_stream(&relay, error);
        if (has_ended(command))
            return 0;
        if (error->code == ERROR_INTERRUPTED && pass_on_interrupt(&relay))
            continue;
        if (go_without_input(&relay, error))
            continue;

        /* The same Ctrl-C has ended the rest of the pipeline. */
        if (relay.interrupted && command->end == COMMAND_UNREAD)
            command->signal = SIGINT;

        bool asleep = (command->started || command->patient) &&
                      strstr(error_find_detail(error, "wake") ?: "", ":wake");
        if (asleep)
            error->code = ERROR_UNAVAILABLE;
        if (asleep || TAKE(relay.stream.was_working, false))
            retry = (struct retry){0};
        TRY(remote_pause_before_retry(remote, &retry, asleep ? SECOND : relay.stream.retry_after,
                                      error));
    }
}
