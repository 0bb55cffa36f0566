/* The handler for a process's stream, as server-sent events or on a WebSocket. */
#include "api/space/routes.h"
#include "api/space/session_stream.h"
#include "control/attachment.h"

/* Leaves the last frames to go out with the end of the stream. */
static int relay_output(struct attachment *attachment, struct session_stream *stream,
                        struct error *error) {
    for (;;) {
        TRY(session_stream_flush(stream, error));

        const struct wire_output *output = NULL;
        int result = attachment_read(attachment, session_stream_socket(stream),
                                     session_stream_keep_alive_due(stream), &output, error);
        if (result == -ERROR_TIMED_OUT)
            continue;
        TRY(result);

        /* The input or the signal that ended the process is answered before `closed`. */
        bool last = output->status.state != PROCESS_RUNNING;
        if (last)
            session_stream_stop_listening(stream);
        frames_add_output(session_stream_frames(stream), output);
        if (last)
            return 0;
    }
}

int space_stream_process(struct api_call *call, struct error *error) {
    uint64_t last_event_id = 0;
    TRY(header_last_event_id(call->request, &last_event_id, error));

    AUTO(attachment_free) struct attachment *attachment = NULL;
    TRY(control_attach(call->control, &call->session, frames_offset_after(last_event_id),
                       session_stream_is_websocket(call), &attachment, error));
    AUTO(session_stream_free) struct session_stream *stream = NULL;
    TRY(session_stream_open(call, attachment_hold(attachment), &stream, error));

    struct error failure = {0};
    frames_add_process_started(session_stream_frames(stream), attachment_pid(attachment));
    int result = relay_output(attachment, stream, &failure);

    /* A client that attaches again as soon as it sees the end must find the session free. */
    session_stream_stop_listening(stream);
    attachment_free(TAKE_POINTER(attachment));
    session_stream_end(stream, result < 0 ? &failure : NULL);
    return 0;
}
