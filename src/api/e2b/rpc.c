#include "api/e2b/rpc.h"

#include "api/e2b/errors.h"
#include "base/text.h"

#define HEAD_SIZE 5
#define FLAG_END 2

#define KEEPALIVE_DEFAULT_SECONDS 90
#define TIMEOUT_MAX 9999999999 /* the protocol allows ten digits */

bool rpc_is_call(const struct http_request *request) {
    return text_after(request->path, "/process.Process/") ||
           text_after(request->path, "/filesystem.Filesystem/");
}

bool rpc_is_streaming(const struct http_request *request) {
    return rpc_is_call(request) &&
           text_after(http_request_header(request, "Content-Type") ?: "", RPC_STREAM_TYPE);
}

int rpc_take_message(struct buffer *bytes, json_t **ret_message, struct error *error) {
    struct reader reader = {bytes->data, bytes->length, false};
    uint64_t flags = reader_take_integer(&reader, 1);
    size_t length = __builtin_bswap32((uint32_t)reader_take_integer(&reader, 4));
    if (reader.failed)
        return 0;
    if (flags != 0)
        return e2b_refuse(error, "compressed messages, or any envelope with flags");
    if (length > API_BODY_SIZE_MAX)
        return error_set(error, ERROR_TOO_LARGE, "a message has %zu bytes, and may have %zu",
                         length, (size_t)API_BODY_SIZE_MAX);

    const uint8_t *content = reader_take(&reader, length);
    if (!content)
        return 0;

    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(API_BODY_SIZE_MAX);
    buffer_append(&text, content, length);
    buffer_consume(bytes, HEAD_SIZE + length);
    TRY(body_parse(&text, ret_message, error));
    return 1;
}

int rpc_parse_request(struct api_call *call, json_t **ret_message, struct error *error) {
    if (!rpc_is_streaming(call->request))
        return error_set(error, ERROR_INVALID, "Content-Type must be " RPC_STREAM_TYPE);
    if (!TRY(rpc_take_message(&call->body, ret_message, error)) || call->body.length > 0)
        return error_set(error, ERROR_INVALID, "the body must be exactly one envelope");
    return 0;
}

static uint64_t number_in(const struct http_request *request, const char *header, uint64_t most) {
    uint64_t number = 0;
    return text_to_unsigned(http_request_header(request, header) ?: "", most, &number) ? number : 0;
}

struct deadline rpc_deadline(const struct http_request *request) {
    uint64_t timeout = number_in(request, "Connect-Timeout-Ms", TIMEOUT_MAX);
    return timeout > 0 ? deadline_in((int64_t)timeout) : DEADLINE_NEVER;
}

int64_t rpc_keepalive_interval(const struct http_request *request) {
    uint64_t seconds = number_in(request, "Keepalive-Ping-Interval", UINT32_MAX);
    return (int64_t)(seconds ?: KEEPALIVE_DEFAULT_SECONDS) * SECOND;
}

static void wrap(struct api_call *call, uint8_t flags, json_t *message, struct buffer *envelope) {
    buffer_append(envelope, (uint8_t[HEAD_SIZE]){flags}, HEAD_SIZE);
    buffer_append_json(envelope, message);
    for (size_t i = 1; i < HEAD_SIZE && !envelope->failed; i++)
        envelope->data[i] = (uint8_t)((envelope->length - HEAD_SIZE) >> 8 * (HEAD_SIZE - 1 - i));

    if (!http_response_has_begun(call->exchange))
        http_stream_begin(call->exchange, 200, RPC_STREAM_TYPE);
}

int rpc_send(struct api_call *call, json_t *message, struct error *error) {
    AUTO(buffer_clear) struct buffer envelope = BUFFER_WITH_LIMIT(API_REPLY_SIZE_MAX);
    wrap(call, 0, message, &envelope);
    if (envelope.failed)
        return error_set(error, ERROR_INTERNAL, "cannot encode a message");
    return http_stream_write(call->exchange, envelope.data, envelope.length, error);
}

void rpc_end_stream(struct api_call *call, const struct error *failure) {
    AUTO(buffer_clear) struct buffer envelope = BUFFER_WITH_LIMIT(API_REPLY_SIZE_MAX);
    wrap(call, FLAG_END,
         json_pack("{s:o*}", "error", failure ? e2b_render_rpc_error(failure) : NULL), &envelope);
    if (!envelope.failed)
        http_stream_end(call->exchange, envelope.data, envelope.length);
}
