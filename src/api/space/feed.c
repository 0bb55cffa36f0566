#include "api/space/feed.h"

#include "api/space/errors.h"
#include "api/space/space.h"
#include "base/text.h"

static bool wants_only_head(const struct feed *feed) {
    return text_equal(feed->call->request->method, "HEAD");
}

int feed_begin(struct feed *feed, struct api_call *call, struct error *error) {
    struct space *space = call->context;
    feed->call = call;
    if (atomic_fetch_add(&space->feed_count, 1) >= FEEDS_MAX)
        return error_set(error, ERROR_BUSY,
                         "%d streams of events and metrics are open; close one, or poll",
                         FEEDS_MAX);

    /* The comment takes the head out at once, even if no event is ready. */
    feed->writer = sse_writer_begin(call->exchange);
    feed->writer.keep_alive_due = deadline_in(0);
    return 0;
}

void feed_add(struct feed *feed, const char *name, int64_t id, json_t *data) {
    buffer_append_json(sse_writer_open_event(&feed->writer, name, id), data);
    sse_writer_close_event(&feed->writer);
}

int feed_flush(struct feed *feed, struct error *error) {
    if (!wants_only_head(feed) && sse_writer_flush(&feed->writer, error) >= 0)
        return 0;
    if (feed->writer.batch.failed)
        return error_set(error, ERROR_INTERNAL, "cannot encode an event");
    return error_set(error, ERROR_DISCONNECTED, "the client takes no more");
}

void feed_end(struct feed *feed, const struct error *failure) {
    if (failure && !wants_only_head(feed)) {
        if (failure->code == ERROR_DISCONNECTED)
            return;

        struct error_form form = space_error_form(PLANE_MANAGEMENT, failure);
        if (form.status >= 500)
            api_call_log(feed->call, failure);
        feed_add(feed, "error", SSE_NO_ID, space_render_error(form, failure));
    }
    sse_writer_end(&feed->writer);
}

void feed_clear(struct feed *feed) {
    const struct api_call *call = TAKE_POINTER(feed->call);
    if (!call)
        return;

    struct space *space = call->context;
    atomic_fetch_sub(&space->feed_count, 1);
    sse_writer_clear(&feed->writer);
}
