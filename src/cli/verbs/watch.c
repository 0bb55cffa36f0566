#include <signal.h>

#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/client/names.h"
#include "cli/client/remote_stream.h"
#include "cli/text/output.h"
#include "cli/verbs.h"
#include "model/session.h"

static const struct column columns[] = {
    {.heading = "CHANGE", .path = "kind", .width = 8},
    {.heading = "PATH", .path = "path"},
    {0},
};

struct watch {
    struct invocation *invocation;
    struct sandbox_id sandbox;
    struct session_id session;
    struct table table;
    struct remote_stream stream;
    bool has_begun;
    bool has_ended;
};

/* Signals are held back, so the write must not be where it waits for a reader. */
static int show_event(struct watch *watch, const json_t *frame, struct error *error) {
    struct invocation *invocation = watch->invocation;
    struct pollfd fds[] = {{invocation->remote.cancel_fd, POLLIN, 0}, {STDOUT_FILENO, POLLOUT, 0}};
    TRY(io_poll(fds, ARRAY_SIZE(fds), DEADLINE_NEVER, error));
    if (fds[0].revents)
        return error_set(error, ERROR_INTERRUPTED, "a signal arrived");

    int result = output_next(invocation->settings, &watch->table, frame, error);
    if (result >= 0 || !(fds[1].revents & (POLLERR | POLLHUP)))
        return result;
    invocation->signal = SIGPIPE;
    return error_set(error, ERROR_INTERRUPTED, "nothing reads the output");
}

static int take_frame(void *context, const char *type, const json_t *frame, struct error *error) {
    struct watch *watch = context;
    if (text_equal(type, "file_event"))
        return show_event(watch, frame, error);

    if (text_equal(type, "attached") && !TAKE(watch->has_begun, true))
        log_info("watching");
    if (text_equal(type, "resync_required"))
        log_warning("some changes may have been missed");
    if (!text_equal(type, "closed"))
        return 0;

    const char *reason = remote_text(frame, "reason");
    watch->has_ended = text_equal(reason, "backend_closed");
    if (text_equal(reason, "revoked"))
        return error_set(error, ERROR_CONFLICT, "the watch's session was revoked");
    return 0;
}

static int create_session(struct watch *watch, struct error *error) {
    struct invocation *invocation = watch->invocation;
    AUTO_FREE char *path = text_format("/v1/sandboxes/%s/file-watch-sessions", watch->sandbox.text);
    json_auto_t *body =
        json_pack("{s:s, s:b}", "path", invocation->operands[1] ?: ".", "recursive", true);
    json_auto_t *session = NULL;
    TRY(remote_send(&invocation->remote, "POST", path, body, &session, error));
    return session_id_parse(remote_text(session, "id"), &watch->session, error);
}

/* With a new token each time, since one lasts five minutes. */
static int follow(struct watch *watch, struct error *error) {
    struct remote *remote = &watch->invocation->remote;
    AUTO_FREE char *path =
        text_format("/v1/sandboxes/%s/sessions/%s:token", watch->sandbox.text, watch->session.text);
    json_auto_t *session = NULL;
    TRY(remote_send(remote, "POST", path, NULL, &session, error));

    AUTO_FREE char *url =
        text_format("%s/v1/sessions/%s/events", remote->endpoints.data_plane, watch->session.text);
    const char *token = remote_text(json_object_get(session, "attach"), "token");
    TRY(remote_stream_read(remote, &watch->stream, url, token, error));
    return error_set(error, ERROR_DISCONNECTED, "the stream of changes has ended");
}

static int follow_to_the_end(struct watch *watch, struct error *error) {
    for (struct retry retry = {0};;) {
        follow(watch, error);
        if (watch->has_ended)
            return EXIT_SUCCESS;
        if (TAKE(watch->stream.was_working, false))
            retry = (struct retry){0};
        TRY(remote_pause_before_retry(&watch->invocation->remote, &retry, watch->stream.retry_after,
                                      error));
    }
}

/* Left alone, it would count against the sandbox's sessions for a day. One try, which the signal
 * that ends the program must not cancel. */
static void revoke_session(const struct watch *watch) {
    struct remote hurried = watch->invocation->remote;
    hurried.cancel_fd = -1;
    hurried.given_up = true;

    AUTO_FREE char *path =
        text_format("/v1/sandboxes/%s/sessions/%s", watch->sandbox.text, watch->session.text);
    remote_send(&hurried, "DELETE", path, NULL, NULL, &(struct error){0});
}

static int request_watch(struct invocation *invocation, struct error *error) {
    struct watch watch = {
        .invocation = invocation,
        .table = {.columns = columns, .stream = stdout},
        .stream = {.deliver = take_frame, .context = &watch},
    };
    TRY(names_find_sandbox(&invocation->remote, invocation->operands[0], &watch.sandbox, error));
    TRY(create_session(&watch, error));

    int result = follow_to_the_end(&watch, error);
    revoke_session(&watch);
    return result;
}

const struct verb watch_verbs[] = {
    {
        .name = "watch",
        .operands = "SANDBOX [FOLDER]",
        .summary = "Show changes to a sandbox's files as they happen",
        .notes = "FOLDER is by default where commands start. It ends when that is removed.\n"
                 "--json prints an object to a line.\n",
        .example = "berth watch build src",
        .groups = SETTINGS_JSON,
        .request = request_watch,
        .cleans_up = true,
    },
    {0},
};
