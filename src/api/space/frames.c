#include "api/space/frames.h"

#include <inttypes.h>

#include "api/space/errors.h"
#include "api/space/render.h"

/* A session has one route for life, to the only node there is, which has no id of its own. */
#define ROUTE_GENERATION 1
#define NODE_ID "00000000-0000-0000-0000-000000000000"

/* An error frame has codes of its own. Any other error is a "backend_stream_error". */
static const char *const failure_codes[ERROR_CODE_COUNT] = {
    [ERROR_INTERNAL] = "internal",
    [ERROR_NOT_FOUND] = "session_not_found",
    [ERROR_CONFLICT] = "route_state_invalid",
};

uint64_t frames_offset_after(uint64_t event_id) {
    return event_id / 2;
}

/* Takes over `members`. */
static void add_frame(struct frames *frames, const char *type, int64_t id, json_t *members) {
    json_t *frame = json_pack("{s:s}", "type", type);
    if (json_object_update_new(frame, members) < 0)
        json_decref(TAKE_POINTER(frame));

    buffer_append_json(sse_writer_open_event(frames->writer, type, id), frame);
    sse_writer_close_event(frames->writer);
}

static void add_closed(struct frames *frames, const char *reason) {
    add_frame(frames, "closed", SSE_NO_ID, json_pack("{s:s}", "reason", reason));
}

void frames_add_start(struct frames *frames, const struct session_id *session, uint32_t pid) {
    add_frame(frames, "attached", SSE_NO_ID,
              json_pack("{s:s, s:i, s:s}", "session_id", session->text, "route_generation",
                        ROUTE_GENERATION, "current_node_id", NODE_ID));
    add_frame(frames, "process_started", SSE_NO_ID,
              json_pack("{s:s, s:I}", "process_id", frames->process_id, "pid", (json_int_t)pid));
}

/* The output goes on from the oldest that is kept, so nothing is lost if that is its start. */
static void add_resync(struct frames *frames, const struct wire_output *output) {
    const char *reason =
        output->gap == GAP_OUT_OF_WINDOW ? "cursor_out_of_window" : "cursor_replay_unavailable";

    frames->skipped_output |= output->offset > 0;
    add_frame(frames, "resync_required", (int64_t)(2 * output->offset + 1),
              json_pack("{s:s}", "reason", reason));
}

/* Every byte of output comes through here, and base64 needs no escaping, so jansson is left out. */
static void add_chunk(struct frames *frames, const struct wire_chunk *chunk, uint64_t sequence,
                      uint64_t offset_after) {
    const char *type = chunk->stream == STREAM_STDERR ? "stderr" : "stdout";
    struct buffer *data = sse_writer_open_event(frames->writer, type, (int64_t)(2 * offset_after));

    buffer_append_format(data, "{\"type\":\"%s\",\"seq\":%" PRIu64 ",\"data_base64\":\"", type,
                         sequence);
    base64_encode(data, chunk->data.data, chunk->data.length);
    buffer_append_text(data, "\"}");
    sse_writer_close_event(frames->writer);
}

static void add_exit(struct frames *frames, const struct wire_status *status) {
    struct process_ending ending = space_process_ending(status);

    /* clang-format off */
    add_frame(frames, "process_exited", SSE_NO_ID, json_pack("{s:s, s:s, s:i, s:s*, s:b}",
        "process_id",       frames->process_id,
        "status",           ending.status,
        "exit_code",        ending.exit_code,
        "reason",           ending.reason,
        "output_truncated", frames->skipped_output));
    /* clang-format on */
    add_closed(frames, "backend_closed");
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

void frames_add_failure(struct frames *frames, const struct error *failure) {
    struct error_form form = space_error_form(PLANE_DATA, failure);
    const char *code = failure->code < ERROR_CODE_COUNT ? failure_codes[failure->code] : NULL;
    form.code = code ?: "backend_stream_error";

    add_frame(frames, "error", SSE_NO_ID, space_render_error(form, failure));
    add_closed(frames, "error");
}
