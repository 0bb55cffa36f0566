/* The handler for a session's event stream. */
#include "api/call.h"
#include "api/space/errors.h"
#include "api/space/frames.h"
#include "api/space/routes.h"
#include "base/text.h"

/* Leaves the last frames in the batch, to go out with the end of the response. */
static int relay_output(struct api_call *call, struct attachment *attachment, struct frames *frames,
                        struct error *error) {
    for (;;) {
        /* Only the client can fail a write, and it is past being told why. */
        if (sse_writer_flush(frames->writer, error) < 0)
            return frames->writer->batch.failed ? -ERROR_INTERNAL : 0;

        const struct wire_output *output = NULL;
        int result = attachment_read(attachment, http_exchange_socket(call->exchange),
                                     frames->writer->keep_alive_due, &output, error);
        if (result == -ERROR_TIMED_OUT)
            continue;
        if (result == -ERROR_DISCONNECTED)
            return 0;
        TRY(result);

        frames_add_output(frames, output);
        if (output->status.state != PROCESS_RUNNING)
            return 0;
    }
}

static void stream_process(struct api_call *call, struct attachment *attachment,
                           struct sse_writer *writer) {
    struct frames frames = {.writer = writer, .process_id = call->session.process.text};
    frames_add_start(&frames, &call->session.id, attachment_pid(attachment));

    struct error failure = {0};
    if (relay_output(call, attachment, &frames, &failure) >= 0)
        return;

    if (space_error_form(PLANE_DATA, &failure).status >= 500)
        api_call_log(call, &failure);
    frames_add_failure(&frames, &failure);
}

int space_stream_events(struct api_call *call, struct error *error) {
    uint64_t last_event_id = 0;
    TRY(header_last_event_id(call->request, &last_event_id, error));

    /* Attaching starts the process, which HEAD must not do. */
    AUTO(attachment_free) struct attachment *attachment = NULL;
    if (!text_equal(call->request->method, "HEAD"))
        TRY(control_attach(call->control, &call->session, frames_offset_after(last_event_id),
                           &attachment, error));

    AUTO(sse_writer_clear) struct sse_writer writer = sse_writer_begin(call->exchange);
    if (attachment) {
        stream_process(call, attachment, &writer);

        /* A client that attaches again as soon as it sees the end must find the session free. */
        attachment_free(TAKE_POINTER(attachment));
    }
    sse_writer_end(&writer);
    return 0;
}
