#include "api/space/frames.h"

#include <inttypes.h>

#include "api/space/errors.h"
#include "api/space/render.h"
#include "base/text.h"

/* A stream has one route for life: it is cut when its sandbox moves. */
#define ROUTE_GENERATION 1
#define SINGLE_HOST_ID "00000000-0000-0000-0000-000000000000"

#define FRAME_TEXT_SIZE_MAX MIB

/* An error frame has codes of its own. Any other error is a "backend_stream_error". */
static const char *const failure_codes[ERROR_CODE_COUNT] = {
    [ERROR_INTERNAL] = "internal",
    [ERROR_INVALID] = "attach_frame_invalid",
    [ERROR_FORBIDDEN] = "forbidden",
    [ERROR_NOT_FOUND] = "session_not_found",
    [ERROR_CONFLICT] = "route_state_invalid",
};

/* These values of the `reason` detail come first. */
static const struct {
    const char *reason;
    const char *code;
} reason_codes[] = {
    {"already_attached", "session_already_attached"},
    {"too_many_streams", "too_many_attached_streams"},
    {"not_ready", "session_not_ready"},
};

struct frames frames_on_websocket(struct websocket *websocket, bool resumable) {
    return (struct frames){
        .websocket = websocket,
        .resumable = resumable,
        .frame = BUFFER_WITH_LIMIT(FRAME_TEXT_SIZE_MAX),
    };
}

struct frames frames_beside(const struct frames *frames) {
    return frames_on_websocket(frames->websocket, frames->resumable);
}

void frames_clear(struct frames *frames) {
    buffer_clear(&frames->frame);
}

uint64_t frames_offset_after(uint64_t event_id) {
    return event_id / 2;
}

static struct buffer *open_frame(struct frames *frames, const char *type, int64_t id) {
    if (!frames->websocket)
        return sse_writer_open_event(frames->writer, type, id);

    buffer_reset(&frames->frame);
    return &frames->frame;
}

/* Nothing is sent after a frame that was lost. */
static void close_frame(struct frames *frames) {
    const struct buffer *frame = &frames->frame;
    if (!frames->websocket)
        sse_writer_close_event(frames->writer);
    else if (!frames->failed)
        frames->failed = frame->failed || websocket_queue(frames->websocket, WEBSOCKET_TEXT,
                                                          frame->data, frame->length, NULL) < 0;
}

void frames_add(struct frames *frames, const char *type, int64_t id, json_t *members) {
    if (id == SSE_NO_ID && frames->next_id > 0)
        id = frames->next_id++;

    json_t *frame = json_pack("{s:s, s:o*}", "type", type, "event_id",
                              frames->resumable && id != SSE_NO_ID ? json_integer(id) : NULL);
    if (json_object_update_new(frame, members) < 0)
        json_decref(TAKE_POINTER(frame));

    buffer_append_json(open_frame(frames, type, id), frame);
    close_frame(frames);
}

void frames_add_closed(struct frames *frames, const char *reason) {
    frames_add(frames, "closed", SSE_NO_ID, json_pack("{s:s}", "reason", reason));
}

void frames_add_attached(struct frames *frames, const struct session_id *session,
                         const struct node_id *worker) {
    frames_add(frames, "attached", SSE_NO_ID,
               json_pack("{s:s, s:i, s:s}", "session_id", session->text, "route_generation",
                         ROUTE_GENERATION, "current_node_id",
                         worker ? worker->text : SINGLE_HOST_ID));
}

void frames_add_process_started(struct frames *frames, uint32_t pid) {
    frames_add(frames, "process_started", SSE_NO_ID,
               json_pack("{s:s, s:I}", "process_id", frames->process_id, "pid", (json_int_t)pid));
}

/* The output goes on from the oldest that is kept, so nothing is lost if that is its start. */
static void add_resync(struct frames *frames, const struct wire_output *output) {
    const char *reason =
        output->gap == GAP_OUT_OF_WINDOW ? "cursor_out_of_window" : "cursor_replay_unavailable";

    frames->skipped_output |= output->offset > 0;
    frames_add(frames, "resync_required", (int64_t)(2 * output->offset + 1),
               json_pack("{s:s}", "reason", reason));
}

/* Every byte of output comes through here, and base64 needs no escaping, so jansson is left out. */
static void add_chunk(struct frames *frames, const struct wire_chunk *chunk, uint64_t sequence,
                      uint64_t offset_after) {
    const char *type = chunk->stream == STREAM_STDERR ? "stderr" : "stdout";
    int64_t id = (int64_t)(2 * offset_after);
    struct buffer *data = open_frame(frames, type, id);

    buffer_append_format(data, "{\"type\":\"%s\",\"seq\":%" PRIu64, type, sequence);
    if (frames->resumable)
        buffer_append_format(data, ",\"event_id\":%" PRId64, id);
    buffer_append_text(data, ",\"data_base64\":\"");
    base64_encode(data, chunk->data.data, chunk->data.length);
    buffer_append_text(data, "\"}");
    close_frame(frames);
}

static void add_exit(struct frames *frames, const struct wire_status *status) {
    struct process_ending ending = space_process_ending(status);

    /* clang-format off */
    frames_add(frames, "process_exited", SSE_NO_ID, json_pack("{s:s, s:s, s:i, s:s*, s:b}",
        "process_id",       frames->process_id,
        "status",           ending.status,
        "exit_code",        ending.exit_code,
        "reason",           ending.reason,
        "output_truncated", frames->skipped_output));
    /* clang-format on */
    frames_add_closed(frames, "backend_closed");
}

void frames_add_output(struct frames *frames, const struct wire_output *output) {
    if (output->gap != GAP_NONE)
        add_resync(frames, output);

    uint64_t offset = output->offset;
    for (size_t i = 0; i < output->chunks.count; i++) {
        offset += output->chunks.items[i].data.length;
        add_chunk(frames, &output->chunks.items[i], output->sequence + i, offset);
    }

    if (output->status.state != PROCESS_RUNNING)
        add_exit(frames, &output->status);
}

int frame_error_name(struct error *error, const char *name) {
    error_add_detail(error, "code", name);
    return -(int)error->code;
}

static const char *failure_code(const struct error *failure) {
    const char *named = error_find_detail(failure, "code");
    if (named)
        return named;

    const char *reason = error_find_detail(failure, "reason") ?: "";
    for (size_t i = 0; i < ARRAY_SIZE(reason_codes); i++)
        if (text_equal(reason_codes[i].reason, reason))
            return reason_codes[i].code;

    const char *code = failure->code < ERROR_CODE_COUNT ? failure_codes[failure->code] : NULL;
    return code ?: "backend_stream_error";
}

static void add_error(struct frames *frames, const struct error *failure) {
    struct error_form form = space_error_form(PLANE_DATA, failure);
    form.code = failure_code(failure);
    frames_add(frames, "error", SSE_NO_ID, space_render_error(form, failure));
}

void frames_add_failure(struct frames *frames, const struct error *failure) {
    const char *reason = error_find_detail(failure, "reason");
    if (failure->code == ERROR_UNAUTHORIZED && reason) {
        frames_add_closed(frames, reason);
        return;
    }
    add_error(frames, failure);
    frames_add_closed(frames, "error");
}

void frames_add_accepted(struct frames *frames, int64_t seq) {
    frames_add(frames, "control_accepted", SSE_NO_ID, json_pack("{s:I}", "seq", (json_int_t)seq));
}

void frames_add_input_accepted(struct frames *frames, int64_t seq, uint64_t offset) {
    frames_add(frames, "input_accepted", SSE_NO_ID,
               json_pack("{s:I, s:o*}", "seq", (json_int_t)seq, "offset",
                         frames->resumable ? json_integer((json_int_t)offset) : NULL));
}

void frames_add_refusal(struct frames *frames, int64_t seq, const struct error *failure) {
    struct error refusal = *failure;
    AUTO_FREE char *number = text_format("%" PRId64, seq);
    error_add_detail(&refusal, "seq", number);
    add_error(frames, &refusal);
}
