/* Handlers for file-watch sessions: making one, and its stream of frames.
 *
 * A frame's id is only a count of the stream's frames, carried on from Last-Event-ID. An event's
 * `seq` is its number in the guest's log, and so is the same whenever it is sent. */
#include "api/call.h"
#include "api/space/file_kinds.h"
#include "api/space/render_path.h"
#include "api/space/routes.h"
#include "api/space/session_stream.h"
#include "api/space/sessions.h"
#include "base/text.h"
#include "control/sessions.h"
#include "control/watchers.h"
#include "model/field.h"
#include "model/tracking.h"

/* A client cannot have got a higher one from here, and ids must stay below 2^53. */
#define RESUMED_ID_MAX ((uint64_t)1 << 52)

int space_create_file_watch(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    struct session_target target = {0};
    AUTO(json_decref) json_t *body = NULL;
    AUTO_FREE char *path = NULL;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(api_call_parse_body(call, &body, error));
    TRY(body_get_boolean(body, "recursive", &target.recursive, error));
    if (!TRY(body_get_text(body, "path", &path, error)))
        return field_wrong_shape(error, "path", "must be given, as the folder to watch");
    TRY(watched_path_check(path, "path", error));
    text_copy(target.path, sizeof target.path, path);

    struct session session;
    struct token token;
    TRY(control_create_session(call->control, &id, SESSION_FILE_WATCH, &target, &call->idempotency,
                               &session, &token, error));
    return space_reply_session(call, 201, &session, &token, error);
}

static void add_resync(struct frames *frames, const char *reason) {
    frames_add(frames, "resync_required", SSE_NO_ID, json_pack("{s:s}", "reason", reason));
}

static void add_event(struct frames *frames, const char *root, uint64_t number,
                      const struct wire_file_event *event) {
    const char *slash = *event->name && !text_equal(root, "/") ? "/" : "";
    AUTO_FREE char *path = text_format("%s%s%s", root, slash, event->name);

    /* clang-format off */
    frames_add(frames, "file_event", SSE_NO_ID, json_pack("{s:I, s:o, s:o*, s:s}",
        "seq",         (json_int_t)number,
        "path",        render_path(path),
        "path_base64", render_path_base64(path),
        "kind",        file_event_kind_name(event->kind)));
    /* clang-format on */
}

static void add_news(struct frames *frames, const char *root, const struct watcher_news *news) {
    const struct wire_file_events *batch = &news->events;
    if (news->restarted)
        add_resync(frames, "file_watch_restarted");
    if (batch->lost)
        add_resync(frames, "cursor_out_of_window");
    for (size_t i = 0; i < batch->events.count; i++)
        add_event(frames, root, batch->first + i, &batch->events.items[i]);
}

/* Succeeds if the watched folder has gone. */
static int relay_events(struct session_stream *stream, const struct session_hold *hold,
                        struct watcher *watcher, struct error *error) {
    struct frames *frames = session_stream_frames(stream);
    struct watcher_news news = {0};
    while (news.events.end == WATCHER_GOES_ON) {
        TRY(session_stream_flush(stream, error));
        struct watcher_wait wait = {session_stream_keep_alive_due(stream),
                                    session_stream_socket(stream), session_hold_fd(hold)};
        int result = watcher_read(watcher, &wait, &news, error);
        TRY(session_hold_check(hold, error));
        if (result != -ERROR_TIMED_OUT)
            TRY(result);
        add_news(frames, watcher_root(watcher), &news);
    }

    if (news.events.end == WATCHER_TOO_LARGE)
        return error_set(error, ERROR_PRECONDITION,
                         "the tree now has more folders than the sandbox can watch; watch a part "
                         "of it, or give the sandbox more memory");
    frames_add_closed(frames, "backend_closed");
    return 0;
}

/* With a Last-Event-ID only live events follow. Without one, all that the guest has kept do. */
static void choose_start(const struct api_call *call, uint64_t last_event_id,
                         struct watcher *watcher, struct frames *frames) {
    bool resumes = http_request_header(call->request, "Last-Event-ID") != NULL;
    frames->next_id = last_event_id < RESUMED_ID_MAX ? (int64_t)last_event_id + 1 : 1;
    if (resumes || (watcher_is_new(watcher) && call->session.state != SESSION_PENDING))
        add_resync(frames, "file_watch_restarted");
    if (!resumes)
        watcher_seek(watcher, 0);
}

int space_stream_file_watch(struct api_call *call, struct error *error) {
    const struct session *session = &call->session;
    const struct watcher_request request = {session->id.text, session->target.path, NULL,
                                            session->target.recursive};
    uint64_t last_event_id = 0;
    AUTO(session_hold_free) struct session_hold *hold = NULL;
    AUTO(watcher_free) struct watcher *watcher = NULL;
    AUTO(session_stream_free) struct session_stream *stream = NULL;
    TRY(header_last_event_id(call->request, &last_event_id, error));
    TRY(control_hold_session(call->control, session, &hold, error));
    TRY(control_open_watcher(call->control, &session->sandbox, &request, &watcher, error));
    TRY(session_stream_open(call, hold, &stream, error));
    choose_start(call, last_event_id, watcher, session_stream_frames(stream));

    struct error failure = {0};
    int result = relay_events(stream, hold, watcher, &failure);
    if (result != -ERROR_DISCONNECTED)
        watcher_stop(watcher);

    watcher_free(TAKE_POINTER(watcher));
    session_hold_free(TAKE_POINTER(hold));
    session_stream_end(stream, result < 0 ? &failure : NULL);
    return 0;
}
