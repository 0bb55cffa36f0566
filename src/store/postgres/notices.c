#include "store/notices.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "store/postgres/shared.h"

/* After this much silence the listener asks whether the server is still there. */
#define QUIET_MAX (2 * SECOND)

#define RETRY_MIN 50
#define RETRY_MAX SECOND

struct store_listener {
    const char *url;
    struct buffer subscription; /* a LISTEN for each channel */
    void (*hear)(void *context, const char *channel, const char *payload);
    void *context;
    int stop; /* an eventfd */
    bool started;
    pthread_t thread;
};

static int check_channel(const char *channel, struct error *error) {
    size_t length = strlen(channel);
    if (length == 0 || length > NOTICE_CHANNEL_MAX || !utf8_is_valid(channel, length))
        return error_set(error, ERROR_INVALID, "a channel's name must be 1 to %d bytes of UTF-8",
                         NOTICE_CHANNEL_MAX);
    return 0;
}

int store_notify(struct store *store, const char *channel, const char *payload,
                 struct error *error) {
    payload = payload ?: "";
    TRY(check_channel(channel, error));
    if (strlen(payload) > NOTICE_PAYLOAD_MAX || !utf8_is_valid(payload, strlen(payload)))
        return error_set(error, ERROR_INVALID, "a notice must be at most %d bytes of UTF-8",
                         NOTICE_PAYLOAD_MAX);
    if (!store_is_shared(store))
        return 0;

    if (shared_in_transaction(store)) {
        shared_notify_after_commit(channel, payload);
        return 0;
    }
    return shared_ask(&shared_store(store)->pool, NOTIFY,
                      VALUES(text_value(channel), text_value(payload)), true, NULL, error);
}

/* Returns when the link is lost or the listener is to stop. */
static void relay(struct store_listener *listener, struct link *link) {
    listener->hear(listener->context, NULL, NULL);
    for (;;) {
        for (PGnotify *notice; (notice = PQnotifies(link->handle)); PQfreemem(notice))
            listener->hear(listener->context, notice->relname, notice->extra);

        struct pollfd events[] = {{.fd = listener->stop, .events = POLLIN},
                                  {.fd = PQsocket(link->handle), .events = POLLIN}};
        int ready = poll(events, ARRAY_SIZE(events), QUIET_MAX);
        if (events[0].revents ||
            (ready == 0 ? link_run_script(link, "", NULL) < 0 : !PQconsumeInput(link->handle)))
            return;
    }
}

static void *keep_listening(void *argument) {
    struct store_listener *listener = argument;
    struct pollfd stop = {.fd = listener->stop, .events = POLLIN};
    for (int64_t pause = 0; poll(&stop, 1, (int)pause) <= 0;) {
        AUTO(link_free) struct link *link = NULL;
        if (link_open(listener->url, &link, NULL) >= 0 &&
            link_run_script(link, buffer_text(&listener->subscription), NULL) >= 0) {
            relay(listener, link);
            pause = 0;
        }
        pause = MIN(2 * pause + RETRY_MIN, RETRY_MAX);
    }
    return NULL;
}

static void subscribe(struct buffer *subscription, const char *channel) {
    buffer_append_text(subscription, "LISTEN \"");
    for (; *channel; channel++)
        buffer_append(subscription, *channel == '"' ? "\"\"" : channel, *channel == '"' ? 2 : 1);
    buffer_append_text(subscription, "\";");
}

int store_listen(struct store *store, const char *const *channels,
                 void (*hear)(void *context, const char *channel, const char *payload),
                 void *context, struct store_listener **ret_listener, struct error *error) {
    *ret_listener = NULL;
    if (!store_is_shared(store))
        return 0;

    AUTO(store_listener_free) struct store_listener *listener = NEW(struct store_listener);
    *listener = (struct store_listener){
        .url = shared_store(store)->url,
        .subscription = BUFFER_WITH_LIMIT(SIZE_MAX / 2),
        .hear = hear,
        .context = context,
        .stop = eventfd(0, EFD_CLOEXEC),
    };
    if (listener->stop < 0)
        return error_system(error, "cannot listen for the database's notices");

    for (; *channels; channels++) {
        TRY(check_channel(*channels, error));
        subscribe(&listener->subscription, *channels);
    }
    TRY(thread_start(keep_listening, listener, &listener->thread, error));
    listener->started = true;
    *ret_listener = TAKE_POINTER(listener);
    return 0;
}

void store_listener_free(struct store_listener *listener) {
    if (!listener)
        return;

    if (listener->started) {
        eventfd_write(listener->stop, 1);
        pthread_join(listener->thread, NULL);
    }
    close_fd(&listener->stop);
    buffer_clear(&listener->subscription);
    free(listener);
}
