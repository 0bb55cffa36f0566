/* Watching a folder of a sandbox.
 *
 * The agent keeps a numbered log of events, and this only ever asks for those after some number. So
 * whatever cuts the conversation, the remedy is to ask again. For a client that polls, the agent
 * keeps that number too. A watcher does not keep its sandbox awake. */
#pragma once

#include "control/control.h"

struct watcher_request {
    const char *id;   /* the caller's name for it in this sandbox; it has one reader at a time */
    const char *path; /* checked by watched_path_check(); relative to where commands start */
    const char *user; /* whose home "~" is; NULL for the template's */
    bool recursive;
};

struct watcher;

/* Starts the guest's watcher unless that runs already, and returns once every folder is watched.
 * It counts as access. `request` must last. It fails as wire/file_events.h says. */
int control_open_watcher(struct control *control, const struct sandbox_id *id,
                         const struct watcher_request *request, struct watcher **ret_watcher,
                         struct error *error);

/* Absolute, without links, and in any encoding. Valid until the next read. */
const char *watcher_root(const struct watcher *watcher);

/* Whether the guest had yet to start it when it was opened. */
bool watcher_is_new(const struct watcher *watcher);

/* Reading starts after the latest event, unless this is called first. 0 is the very start. */
void watcher_seek(struct watcher *watcher, uint64_t after);

struct watcher_wait {
    struct deadline deadline;
    int client_socket; /* ERROR_DISCONNECTED once its peer hangs up; may be -1 */
    int cancel_fd;     /* the same once it is readable; may be -1 */
};

struct watcher_news {
    bool restarted; /* the sandbox was rolled back, or lost its watcher; there are no events */
    struct wire_file_events events; /* valid until the next call; the names have been checked */
};

/* Waits for news, through pauses and suspensions; with a `wait` of NULL it takes what there is.
 * After ERROR_TIMED_OUT it can be called again. Any other error is the end. */
int watcher_read(struct watcher *watcher, const struct watcher_wait *wait,
                 struct watcher_news *ret_news, struct error *error);

/* Ends the guest's watcher, if the guest can be told now. Otherwise that expires by itself. */
void watcher_stop(struct watcher *watcher);

/* Leaves the guest's watcher running. */
void watcher_free(struct watcher *watcher);
DEFINE_AUTO_POINTER(struct watcher, watcher_free)

/* ---- For a watcher that was left running. Both count as access. ---- */

/* Takes the next of the events that nobody has read, without waiting. `call` starts as CALL_ON(-1),
 * and they are in call->reply.file_events. ERROR_NOT_FOUND if the guest has no such watcher. */
int control_poll_watcher(struct control *control, const struct sandbox_id *id,
                         const char *watcher_id, struct call *call, struct error *error);

/* One that is gone already is no error. */
int control_close_watcher(struct control *control, const struct sandbox_id *id,
                          const char *watcher_id, struct error *error);
