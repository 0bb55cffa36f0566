#include "agent/watchers.h"

#include "agent/budget.h"
#include "agent/event_log.h"
#include "agent/loop.h"
#include "agent/observer.h"
#include "agent/watched_root.h"
#include "base/memory.h"
#include "base/text.h"

#define WATCHERS_MAX 32
#define UNREAD_LIFETIME (10 * MINUTE)
#define SLICE 50 /* milliseconds of work for one request */

struct watcher {
    char id[WIRE_WATCHER_ID_MAX + 1];
    bool was_read;
    char *root;
    struct observer *observer;
    struct event_log log;
    enum watcher_end end;
    struct channel *reader;
    struct timer expiry; /* runs while it has no reader */
    LIST_ENTRY(watcher) entry;
};

static LIST_HEAD(, watcher) watchers = LIST_HEAD_INITIALIZER(watchers);
static size_t watcher_count;

static struct watcher *find(const char *id) {
    struct watcher *each = LIST_FIRST(&watchers);
    while (each && !text_equal(each->id, id))
        each = LIST_NEXT(each, entry);
    return each;
}

static int no_such_watcher(struct error *error) {
    return error_set(error, ERROR_NOT_FOUND, "the sandbox has no such watcher");
}

static void on_detached(void *attachment, enum detach_reason reason __attribute__((unused))) {
    struct watcher *watcher = attachment;
    watcher->reader = NULL;
    timer_start(&watcher->expiry, UNREAD_LIFETIME);
}

static void dismiss_reader(struct watcher *watcher) {
    struct channel *reader = watcher->reader;
    if (!reader)
        return;

    if (reader->request == MESSAGE_READ_WATCHER) {
        struct error error;
        no_such_watcher(&error);
        channel_reply_failure(reader, &error);
    }
    channel_detach(reader);
}

static void watcher_free(void *owner) {
    struct watcher *watcher = owner;
    dismiss_reader(watcher);
    timer_stop(&watcher->expiry);
    observer_free(watcher->observer);
    event_log_clear(&watcher->log);
    LIST_REMOVE(watcher, entry);
    watcher_count--;
    free(watcher->root);
    free(watcher);
}

bool watchers_drop_unread(const void *asker) {
    struct watcher *oldest = NULL;
    for (struct watcher *each = LIST_FIRST(&watchers); each; each = LIST_NEXT(each, entry))
        if (!each->reader && each != asker && (!oldest || each->expiry.due < oldest->expiry.due))
            oldest = each;

    if (oldest)
        watcher_free(oldest);
    return oldest != NULL;
}

static void compose_events(struct channel *channel) {
    static struct wire_file_event events[WIRE_FILE_EVENTS_MAX];
    struct watcher *watcher = channel->attachment;
    struct message reply = {.type = MESSAGE_FILE_EVENTS};
    if (event_log_read(&watcher->log, channel->limit, events, &reply.file_events))
        reply.file_events.end = watcher->end;
    channel_reply(channel, &reply);
}

static void wake_reader(const struct watcher *watcher) {
    if (watcher->reader && channel_is_waiting(watcher->reader, MESSAGE_READ_WATCHER))
        channel_queue_reply(watcher->reader, compose_events);
}

static void on_event(void *owner, enum file_event_kind kind, const char *path,
                     bool is_folder __attribute__((unused))) {
    struct watcher *watcher = owner;
    if (watcher->end == WATCHER_GOES_ON)
        event_log_add(&watcher->log, kind, path);
    wake_reader(watcher);
}

static void on_loss(void *owner) {
    struct watcher *watcher = owner;
    event_log_add_loss(&watcher->log);
    wake_reader(watcher);
}

static void on_end(void *owner, enum watcher_end end) {
    struct watcher *watcher = owner;
    watcher->end = watcher->end ?: end;
    wake_reader(watcher);
}

static const struct observer_hooks hooks = {on_event, on_loss, on_end, NULL, watchers_drop_unread};

static int watcher_new(const struct wire_open_watcher *request, struct watcher **ret_watcher,
                       struct error *error) {
    AUTO_FREE char *root = NULL;
    TRY(watched_root_find(request->user, request->path, &root, error));
    if (watcher_count == WATCHERS_MAX && !watchers_drop_unread(NULL))
        return error_set(error, ERROR_BUSY, "the sandbox is watching %d paths already; close one",
                         WATCHERS_MAX);

    AUTO_FREE struct watcher *watcher = NEW(struct watcher);
    TRY(observer_new(root, request->recursive ? OBSERVE_TREE : OBSERVE_FOLDER, &hooks, watcher,
                     &watcher->observer, error));
    text_copy(watcher->id, sizeof watcher->id, request->watcher_id);
    watcher->root = TAKE_POINTER(root);
    watcher->log.allowance = budget()->watcher_log;
    watcher->expiry = (struct timer){.on_due = watcher_free, .owner = watcher};

    LIST_INSERT_HEAD(&watchers, watcher, entry);
    watcher_count++;
    *ret_watcher = TAKE_POINTER(watcher);
    return 0;
}

static void set_reader(struct watcher *watcher, struct channel *channel) {
    if (watcher->reader == channel)
        return;
    dismiss_reader(watcher);
    channel_attach(channel, watcher, on_detached);
    watcher->reader = channel;
    timer_stop(&watcher->expiry);
}

int watchers_open(struct channel *channel, const struct message *request, struct error *error) {
    struct watcher *watcher = find(request->open_watcher.watcher_id);
    if (!watcher)
        TRY(watcher_new(&request->open_watcher, &watcher, error));
    set_reader(watcher, channel);

    bool busy = !observer_catch_up(watcher->observer, deadline_in(SLICE));
    if (watcher->end == WATCHER_TOO_LARGE) {
        error_fill(error, ERROR_PRECONDITION, 0,
                   "%.512s has too many folders: this sandbox can watch %zu in all; watch a part "
                   "of it, or give the sandbox more memory",
                   watcher->root, budget()->watched_folders);
        watcher_free(watcher);
        return -ERROR_PRECONDITION;
    }

    struct message reply = {
        MESSAGE_WATCHER, .watcher = {busy, !watcher->was_read, watcher->root, watcher->log.last}};
    channel_reply(channel, &reply);
    return 0;
}

int watchers_read(struct channel *channel, const struct message *request, struct error *error) {
    const struct wire_read_watcher *wanted = &request->read_watcher;
    struct watcher *watcher = find(wanted->watcher_id);
    if (!watcher)
        return no_such_watcher(error);
    set_reader(watcher, channel);

    watcher->was_read = true;
    channel->limit = wanted->after == WIRE_AFTER_LAST_READ ? watcher->log.last_read : wanted->after;
    if (!wanted->wait)
        observer_catch_up(watcher->observer, deadline_in(SLICE));
    if (!wanted->wait || channel->limit != watcher->log.last || watcher->end != WATCHER_GOES_ON)
        channel_queue_reply(channel, compose_events);
    return 0;
}

int watchers_close(struct channel *channel, const struct message *request,
                   struct error *error __attribute__((unused))) {
    struct watcher *watcher = find(request->close_watcher.watcher_id);
    if (watcher)
        watcher_free(watcher);
    channel_reply_done(channel);
    return 0;
}
