/* Handlers for the events of one operation, or of all of a sandbox's: as pages, or as a feed. */
#include <inttypes.h>

#include "api/page.h"
#include "api/space/feed.h"
#include "api/space/render.h"
#include "api/space/routes.h"
#include "base/text.h"
#include "model/field.h"

#define EVENTS_PER_WRITE 100

/* What a cursor or a Last-Event-ID holds in order to go on after the event. */
static int64_t place_of(const struct event_source *source, const struct operation_event *event) {
    return *source->operation.text ? event->sequence : event->position;
}

static int list_now(struct api_call *call, const struct event_source *source, uint64_t after,
                    size_t limit, struct event_page *ret_page, struct error *error) {
    return control_list_events(call->control, source, (int64_t)after, limit, -1, deadline_in(0),
                               ret_page, error);
}

static int reply_page(struct api_call *call, const struct event_source *source,
                      struct error *error) {
    AUTO_FREE char *collection =
        text_format("events/%s%s", source->operation.text, source->sandbox.text);
    AUTO(page_clear) struct page page = {0};
    TRY(page_begin(&page, &call->query, control_cursor_key(call->control), collection, error));

    uint64_t after = 0;
    if (!text_to_unsigned(page.after ?: "0", INT64_MAX, &after))
        return field_invalid(error, "cursor", "is not a place in this list");

    AUTO(event_page_clear) struct event_page found = {0};
    TRY(list_now(call, source, after, page.limit, &found, error));

    for (size_t i = 0; i < found.count; i++) {
        AUTO_FREE char *place = text_format("%" PRId64, place_of(source, &found.items[i]));
        page_add(&page, space_render_event(&found.items[i]), place);
    }
    page_end(&page, found.more);
    return api_reply_encoded(call, 200, &page.body, error);
}

/* Sends the events in `found`, and then all that follow. */
static int send_events(struct feed *feed, const struct event_source *source, int64_t after,
                       struct event_page *found, struct error *error) {
    int client = http_exchange_socket(feed->call->exchange);

    for (;;) {
        for (size_t i = 0; i < found->count; i++) {
            AUTO_FREE char *type = space_event_type(&found->items[i]);
            after = place_of(source, &found->items[i]);
            feed_add(feed, type, after, space_render_event(&found->items[i]));
        }
        if (found->ended && !found->more)
            return 0;
        TRY(feed_flush(feed, error));

        event_page_clear(found);
        TRY(control_list_events(feed->call->control, source, after, EVENTS_PER_WRITE, client,
                                feed->writer.keep_alive_due, found, error));
    }
}

static int reply_feed(struct api_call *call, const struct event_source *source,
                      struct error *error) {
    uint64_t after = 0;
    TRY(header_last_event_id(call->request, &after, error));

    /* The first are read while a failure can still be the response's status. */
    AUTO(event_page_clear) struct event_page found = {0};
    AUTO(feed_clear) struct feed feed = {0};
    TRY(list_now(call, source, after, EVENTS_PER_WRITE, &found, error));
    TRY(feed_begin(&feed, call, error));

    struct error failure = {0};
    int result = send_events(&feed, source, (int64_t)after, &found, &failure);
    feed_end(&feed, result < 0 ? &failure : NULL);
    return 0;
}

static int reply_events(struct api_call *call, const struct event_source *source,
                        struct error *error) {
    return header_accepts_event_stream(call->request) ? reply_feed(call, source, error)
                                                      : reply_page(call, source, error);
}

int space_operation_events(struct api_call *call, struct error *error) {
    struct event_source source = {0};
    TRY(operation_id_parse(api_call_parameter(call, 0), &source.operation, error));
    return reply_events(call, &source, error);
}

int space_lifecycle_events(struct api_call *call, struct error *error) {
    struct event_source source = {0};
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &source.sandbox, error));
    return reply_events(call, &source, error);
}
