/* Start and Connect: a process's events, as a stream. Each answer of the guest is one write. */
#include <ctype.h>

#include "api/e2b/fields.h"
#include "api/e2b/parse_process.h"
#include "api/e2b/routes.h"
#include "api/e2b/rpc.h"
#include "base/text.h"
#include "control/attachment.h"

/* The protocol has no event for a gap, so it is told where a person would look. */
#define GAP_NOTICE "berth: some output was dropped, because this client did not read it in time"

struct relay {
    struct api_call *call;
    struct deadline deadline;
    struct attachment *attachment;
    struct buffer batch;
    bool has_terminal;
    bool started_it; /* so the process's timeout is this call's deadline */
    bool had_gap;
};

static struct relay relay_for(struct api_call *call) {
    return (struct relay){
        .call = call, .deadline = rpc_deadline(call->request), .batch = RPC_BATCH};
}

static void relay_clear(struct relay *relay) {
    attachment_free(relay->attachment);
    buffer_clear(&relay->batch);
}
DEFINE_AUTO_VALUE(struct relay, relay_clear)

static void add_event(struct relay *relay, const char *kind, json_t *members) {
    rpc_batch_add(&relay->batch, json_pack("{s:{s:o}}", "event", kind, members));
}

/* Every byte of output comes through here, and base64 needs no escaping, so jansson is left out. */
static void add_data(struct relay *relay, uint64_t stream, const void *bytes, size_t length) {
    const char *pipe = stream == STREAM_STDERR ? "stderr" : "stdout";
    size_t start = rpc_batch_open(&relay->batch);
    buffer_append_format(&relay->batch, "{\"event\":{\"data\":{\"%s\":\"",
                         relay->has_terminal ? "pty" : pipe);
    base64_encode(&relay->batch, bytes, length);
    buffer_append_text(&relay->batch, "\"}}}");
    rpc_batch_close(&relay->batch, start);
}

static void add_output(struct relay *relay, const struct wire_output *output) {
    if (output->gap != GAP_NONE) {
        const char *line = relay->has_terminal ? "\r\n" GAP_NOTICE "\r\n" : GAP_NOTICE "\n";
        add_data(relay, STREAM_STDERR, line, strlen(line));
        relay->had_gap = true;
    }

    for (size_t i = 0; i < output->chunks.count; i++) {
        const struct wire_chunk *chunk = &output->chunks.items[i];
        add_data(relay, chunk->stream, chunk->data.data, chunk->data.length);
    }
}

/* In envd's words, such as "exit status 3" and "signal: killed". */
static char *describe_end(const struct wire_status *status) {
    if (status->state == PROCESS_EXITED)
        return text_format("exit status %d", (int)status->exit_code);

    const char *name = sigdescr_np((int)status->signal);
    if (!name)
        return text_format("signal: signal %d", (int)status->signal);

    const char *cause = status->state == PROCESS_OUT_OF_MEMORY ? " (out of memory)"
                        : status->state == PROCESS_TIMED_OUT   ? " (timed out)"
                                                               : "";
    int initial = isupper((unsigned char)name[1]) ? name[0] : tolower((unsigned char)name[0]);
    return text_format("signal: %c%s%s", initial, name + 1, cause);
}

static void add_end(struct relay *relay, const struct wire_status *status) {
    bool exited = status->state == PROCESS_EXITED;
    int code = exited ? (int)status->exit_code : -1;
    AUTO_FREE char *words = describe_end(status);
    const char *trouble = relay->had_gap ? GAP_NOTICE : NULL;
    add_event(relay, "end",
              json_pack("{s:i, s:b, s:s, s:s*}", "exitCode", code, "exited", exited, "status",
                        words, "error", code != 0 ? words : trouble));
}

static int too_late(struct error *error) {
    return error_set(error, ERROR_TIMED_OUT, "the call has lasted for its Connect-Timeout-Ms");
}

/* Returns once the end event is in the batch. */
static int relay_events(struct relay *relay, struct error *error) {
    struct api_call *call = relay->call;
    int64_t interval = rpc_keepalive_interval(call->request);
    add_event(relay, "start",
              json_pack("{s:I}", "pid", (json_int_t)attachment_pid(relay->attachment)));

    do {
        if (rpc_send_batch(call, &relay->batch, error) < 0)
            return error_set(error, ERROR_DISCONNECTED, "the client takes no more");

        const struct wire_output *output = NULL;
        int result = attachment_read(relay->attachment, http_exchange_socket(call->exchange),
                                     deadline_earlier(deadline_in(interval), relay->deadline),
                                     &output, error);
        if (result == -ERROR_TIMED_OUT) {
            add_event(relay, "keepalive", json_object());
            continue;
        }
        TRY(result);

        add_output(relay, output);
        if (output->status.state == PROCESS_TIMED_OUT && relay->started_it)
            break;
        if (output->status.state != PROCESS_RUNNING) {
            add_end(relay, &output->status);
            return 0;
        }
    } while (!deadline_passed(relay->deadline));
    return too_late(error);
}

/* When the server stops, the stream is cut: the SDKs then ask /health what became of the sandbox.
 */
static int serve(struct relay *relay, struct error *error) {
    int result = relay_events(relay, error);
    if (result == -ERROR_DISCONNECTED)
        return result;

    if (result == -ERROR_INTERNAL || result == -ERROR_PROTOCOL)
        api_call_log(relay->call, error);
    rpc_end_batch(relay->call, &relay->batch, result < 0 ? error : NULL);
    return 0;
}

/* envd keeps "not_found" for a process that a client has selected. */
static int explain_failed_start(int result, struct error *error) {
    const char *field = error_find_detail(error, "field");
    if (field && (result == -ERROR_NOT_FOUND || result == -ERROR_FORBIDDEN))
        error->code = text_equal(field, "user") ? ERROR_UNAUTHORIZED : ERROR_INVALID;
    return -(int)error->code;
}

int e2b_start_process(struct api_call *call, struct error *error) {
    AUTO(relay_clear) struct relay relay = relay_for(call);
    AUTO(json_decref) json_t *message = NULL;
    AUTO(e2b_start_clear) struct e2b_start start = {0};
    TRY(rpc_parse_request(call, &message, error));
    TRY(e2b_parse_start(message, &start, error));
    TRY(rpc_parse_user(call->request, &start.command.user, error));
    start.command.timeout = rpc_timeout(call->request);

    struct run_options options = {start.tag, start.from_home};
    int result = control_run_command(call->control, &call->sandbox, &start.command, &options,
                                     &relay.attachment, error);
    if (result < 0)
        return explain_failed_start(result, error);

    TRY(http_stream_hurry_on(call->exchange, session_hold_fd(attachment_hold(relay.attachment)),
                             error));
    relay.started_it = true;
    relay.has_terminal = start.command.terminal.columns > 0;
    return serve(&relay, error);
}

int e2b_connect_process(struct api_call *call, struct error *error) {
    AUTO(relay_clear) struct relay relay = relay_for(call);
    AUTO(json_decref) json_t *message = NULL;
    TRY(rpc_parse_request(call, &message, error));
    TRY(e2b_check_members(message, "", E2B_NAMES("process"), error));

    AUTO(call_close) struct call found = CALL_ON(-1);
    TRY(e2b_find_process(call, message, &found, error));
    TRY(control_follow_process(call->control, &call->sandbox, &found.reply.details,
                               &relay.attachment, error));
    relay.has_terminal = found.reply.details.has_terminal;
    call_close(&found);
    return serve(&relay, error);
}
