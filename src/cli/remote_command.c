#include "cli/remote_command.h"

#include <inttypes.h>
#include <limits.h>

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"
#include "http/sse_parser.h"

#define EVENT_SIZE_MAX (4 * MIB)

/* The server may take 45 s to attach, and then sends something every 15 s. */
#define SILENCE_MAX MINUTE

/* A stream that was cut after this long had been working, even if the command printed nothing. */
#define HEALTHY_STREAM_AGE SECOND

struct relay {
    struct remote *remote;
    struct command_outcome *outcome;
    struct session_id session;
    struct token token;
    uint64_t last_event_id;       /* 0 before any */
    struct deadline healthy_from; /* when the open stream will have proved itself */
};

/* Never blocks in write(), where a signal would go unnoticed. */
static int write_output(struct relay *relay, int fd, const struct buffer *output,
                        struct error *error) {
    for (size_t done = 0; done < output->length;) {
        struct pollfd fds[] = {{relay->remote->cancel_fd, POLLIN, 0}, {fd, POLLOUT, 0}};
        TRY(io_poll(fds, ARRAY_SIZE(fds), DEADLINE_NEVER, error));
        if (fds[0].revents != 0)
            return error_set(error, ERROR_INTERRUPTED, "a signal arrived");

        ssize_t step = write(fd, output->data + done, MIN(output->length - done, PIPE_BUF));
        if (step < 0 && errno == EPIPE)
            relay->outcome->end = COMMAND_UNREAD;
        if (step < 0 && errno != EAGAIN && errno != EINTR)
            return error_system(error, "cannot write the command's output");
        done += (size_t)MAX(step, 0);
    }
    return 0;
}

static int copy_output(struct relay *relay, int fd, const json_t *frame, struct error *error) {
    const char *encoded = json_string_value(json_object_get(frame, "data_base64"));
    AUTO(buffer_clear) struct buffer output = BUFFER_WITH_LIMIT(EVENT_SIZE_MAX);
    if (!encoded || !base64_decode(&output, encoded, strlen(encoded)) || output.failed)
        return error_set(error, ERROR_PROTOCOL, "the server sent output that is not base64");
    return write_output(relay, fd, &output, error);
}

static int note_exit(struct command_outcome *outcome, const json_t *frame, struct error *error) {
    const json_t *code = json_object_get(frame, "exit_code");
    json_int_t value = json_integer_value(code);
    const char *status = remote_text(frame, "status");
    if (!json_is_integer(code) || value < 0 || value > UINT8_MAX || text_equal(status, "unknown"))
        return error_set(error, ERROR_PROTOCOL, "the command ended, but its status is unknown");

    outcome->exit_code = (int)value;
    outcome->output_lost |= json_is_true(json_object_get(frame, "output_truncated"));
    if (text_equal(status, "timed_out"))
        outcome->end = COMMAND_TIMED_OUT;
    else if (text_equal(remote_text(frame, "reason"), "out_of_memory"))
        outcome->end = COMMAND_OUT_OF_MEMORY;
    else
        outcome->end = COMMAND_EXITED;
    return 0;
}

static int take_frame(struct relay *relay, const char *type, const json_t *frame,
                      struct error *error) {
    if (text_equal(type, "stdout"))
        return copy_output(relay, STDOUT_FILENO, frame, error);
    if (text_equal(type, "stderr"))
        return copy_output(relay, STDERR_FILENO, frame, error);
    if (text_equal(type, "process_exited"))
        return note_exit(relay->outcome, frame, error);
    if (text_equal(type, "error")) {
        bool retryable = json_is_true(json_object_get(frame, "retryable"));
        return error_set(error, retryable ? ERROR_BUSY : ERROR_CONFLICT, "%s",
                         remote_text(frame, "message"));
    }

    if (text_equal(type, "attached"))
        relay->healthy_from = deadline_in(HEALTHY_STREAM_AGE);
    if (text_equal(type, "resync_required"))
        relay->outcome->output_lost = true;
    return 0;
}

static int take_event(void *context, const struct sse_event *event, struct error *error) {
    struct relay *relay = context;
    uint64_t id = relay->last_event_id;
    json_auto_t *frame = json_loads(event->data, 0, NULL);
    if (!json_is_object(frame) || (event->id && !text_to_unsigned(event->id, INT64_MAX, &id)))
        return error_set(error, ERROR_PROTOCOL, "the server sent a malformed event");

    TRY(take_frame(relay, event->name, frame, error));
    relay->last_event_id = id;
    return 0;
}

static int take_bytes(void *parser, const void *bytes, size_t length, struct error *error) {
    return sse_parser_feed(parser, bytes, length, error);
}

/* The API has the same codes for a bad folder or user, so only the field tells them apart. */
static void note_refusal(struct command_outcome *outcome, const struct error *refusal) {
    const char *field = error_find_detail(refusal, "field") ?: "";
    if (refusal->code != ERROR_BUSY && text_equal(field, "command[0]"))
        outcome->end =
            refusal->code == ERROR_NOT_FOUND ? COMMAND_NOT_FOUND : COMMAND_NOT_EXECUTABLE;
}

static int follow_stream(struct relay *relay, struct client_reply *ret_reply, struct error *error) {
    /* Not the reply's events_url: the server does not get to choose where we connect. */
    AUTO_FREE char *url = text_format("%s/v1/sessions/%s/events",
                                      relay->remote->endpoints.data_plane, relay->session.text);

    AUTO(text_list_clear) struct text_list headers = {0};
    text_list_add(&headers, "Accept: text/event-stream");
    text_list_add_format(&headers, "Authorization: Bearer %s", relay->token.text);
    if (relay->last_event_id > 0)
        text_list_add_format(&headers, "Last-Event-ID: %" PRIu64, relay->last_event_id);

    AUTO(sse_parser_clear) struct sse_parser parser =
        sse_parser_begin(EVENT_SIZE_MAX, take_event, relay);
    const struct client_request request = {
        .method = "GET",
        .url = url,
        .headers = headers,
        .deadline = DEADLINE_NEVER,
        .silence = SILENCE_MAX * deadline_scale(),
        .cancel_fd = relay->remote->cancel_fd,
        .consume = take_bytes,
        .context = &parser,
    };
    TRY(client_perform(relay->remote->client, &request, ret_reply, error));
    if (ret_reply->status == 200)
        return 0;

    int result = remote_refusal(ret_reply, error);
    note_refusal(relay->outcome, error);
    return result;
}

static int get_attach_token(struct relay *relay, const struct remote_call *create,
                            struct error *error) {
    json_auto_t *command = NULL;
    TRY(remote_call(relay->remote, create, &command, error));
    TRY(session_id_parse(remote_text(command, "session_id"), &relay->session, error));

    const char *token = remote_text(json_object_get(command, "attach"), "token");
    if (!token_has_shape(token, TOKEN_ATTACH))
        return error_set(error, ERROR_PROTOCOL, "the server's reply has no attach token");
    text_copy(relay->token.text, sizeof relay->token.text, token);
    return 0;
}

static bool has_ended(const struct command_outcome *outcome) {
    return outcome->end == COMMAND_EXITED || outcome->end == COMMAND_TIMED_OUT ||
           outcome->end == COMMAND_OUT_OF_MEMORY;
}

int remote_command_run(struct remote *remote, const struct sandbox_id *sandbox,
                       const json_t *request, struct command_outcome *outcome,
                       struct error *error) {
    AUTO_FREE char *path = text_format("/v1/sandboxes/%s/commands", sandbox->text);
    const struct request_id key = request_id_generate();
    const struct remote_call create = {"POST", path, request, &key, 0};
    struct relay relay = {.remote = remote, .outcome = outcome};

    for (struct retry retry = {0};;) {
        TRY(get_attach_token(&relay, &create, error));

        uint64_t resumed_from = relay.last_event_id;
        relay.healthy_from = DEADLINE_NEVER;
        AUTO(client_reply_clear) struct client_reply reply = {0};
        int result = follow_stream(&relay, &reply, error);
        if (has_ended(outcome))
            return 0;
        if (result >= 0)
            error_fill(error, ERROR_DISCONNECTED, 0, "the stream ended before the command did");

        /* Giving up on a sandbox that someone has put to sleep would delete it. */
        bool asleep = strstr(error_find_detail(error, "wake") ?: "", ":wake") != NULL;
        if (asleep)
            error->code = ERROR_UNAVAILABLE;
        if (asleep || relay.last_event_id > resumed_from || deadline_passed(relay.healthy_from))
            retry = (struct retry){0};
        TRY(remote_pause_before_retry(remote, &retry, asleep ? SECOND : reply.retry_after, error));
    }
}
