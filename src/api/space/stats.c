/* Handlers for what a sandbox is using. */
#include "api/space/feed.h"
#include "api/space/render.h"
#include "api/space/routes.h"
#include "base/io.h"

#define METRICS_INTERVAL SECOND

int space_get_stats(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));

    struct sandbox_stats stats;
    TRY(control_get_stats(call->control, &id, &stats, error));
    return api_reply(call, 200, space_render_stats(&id, &stats), error);
}

/* Only a failure ends it. */
static int send_metrics(struct feed *feed, const struct sandbox_id *id, struct sandbox_stats stats,
                        struct error *error) {
    int client = http_exchange_socket(feed->call->exchange);

    for (;;) {
        feed_add(feed, "metrics", SSE_NO_ID, space_render_stats(id, &stats));
        TRY(feed_flush(feed, error));

        if (io_wait(client, POLLRDHUP, deadline_in(METRICS_INTERVAL), NULL) != -ERROR_TIMED_OUT)
            return error_set(error, ERROR_DISCONNECTED, "the client has gone");
        TRY(control_get_stats(feed->call->control, id, &stats, error));
    }
}

int space_stream_metrics(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));

    /* The first sample is taken while a failure can still be the response's status. */
    struct sandbox_stats first;
    AUTO(feed_clear) struct feed feed = {0};
    TRY(control_get_stats(call->control, &id, &first, error));
    TRY(feed_begin(&feed, call, error));

    struct error failure = {0};
    send_metrics(&feed, &id, first, &failure);
    feed_end(&feed, &failure);
    return 0;
}
