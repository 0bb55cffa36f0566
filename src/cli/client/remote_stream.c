#include "cli/client/remote_stream.h"

#include <inttypes.h>

#include "base/text.h"
#include "http/sse_parser.h"

struct reading {
    struct sse_parser *parser;
    struct deadline working_from;
};

int remote_stream_take(struct remote_stream *stream, const char *type, const json_t *object,
                       uint64_t id, struct error *error) {
    if (text_equal(type, "error")) {
        bool retryable = json_is_true(json_object_get(object, "retryable"));
        return error_set(error, retryable ? ERROR_BUSY : ERROR_CONFLICT, "%s",
                         remote_text(object, "message"));
    }

    TRY(stream->deliver(stream->context, type, object, error));
    stream->last_id = id;
    return 0;
}

static int take_event(void *context, const struct sse_event *event, struct error *error) {
    struct remote_stream *stream = context;
    uint64_t id = stream->last_id;
    json_auto_t *object = json_loads(event->data, 0, NULL);
    if (!json_is_object(object) || (event->id && !text_to_unsigned(event->id, INT64_MAX, &id)))
        return error_set(error, ERROR_PROTOCOL, "the server sent a malformed event");
    return remote_stream_take(stream, event->name, object, id, error);
}

static int take_bytes(void *context, const void *bytes, size_t length, struct error *error) {
    struct reading *reading = context;
    reading->working_from =
        deadline_earlier(reading->working_from, deadline_in(STREAM_WORKING_AGE));
    return sse_parser_feed(reading->parser, bytes, length, error);
}

int remote_stream_read(struct remote *remote, struct remote_stream *stream, const char *url,
                       const char *token, struct error *error) {
    AUTO(text_list_clear) struct text_list headers = {0};
    text_list_add(&headers, "Accept: text/event-stream");
    text_list_add_format(&headers, "Authorization: Bearer %s", token);
    if (stream->last_id > 0)
        text_list_add_format(&headers, "Last-Event-ID: %" PRIu64, stream->last_id);

    AUTO(sse_parser_clear) struct sse_parser parser =
        sse_parser_begin(STREAM_EVENT_SIZE_MAX, take_event, stream);
    struct reading reading = {&parser, DEADLINE_NEVER};
    const struct client_request request = {
        .method = "GET",
        .url = url,
        .headers = headers,
        .deadline = DEADLINE_NEVER,
        .silence = STREAM_SILENCE_MAX * deadline_scale(),
        .cancel_fd = remote->cancel_fd,
        .consume = take_bytes,
        .context = &reading,
    };

    uint64_t resumed_from = stream->last_id;
    AUTO(client_reply_clear) struct client_reply reply = {0};
    int result = client_perform(remote->client, &request, &reply, error);
    stream->retry_after = reply.retry_after;
    stream->was_working = stream->last_id > resumed_from || deadline_passed(reading.working_from);
    TRY(result);
    return reply.status == 200 ? 0 : remote_refusal(&reply, error);
}
