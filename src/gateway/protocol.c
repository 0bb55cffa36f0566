#include "gateway/protocol.h"

#include <string.h>

#include "model/credential_rule.h"

#define COUNT_MAX ((uint64_t)INT64_MAX)
#define TIME_MAX ((uint64_t)1 << 47)

static const struct schema empty_schema = {0};

/* clang-format off */
DEFINE_SCHEMA(failure_schema, struct wire_failure,
    FIELD(struct wire_failure, code, INTEGER, ERROR_NONE + 1, ERROR_CODE_COUNT - 1),
    FIELD(struct wire_failure, message, TEXT, 0, ERROR_MESSAGE_SIZE));

DEFINE_SCHEMA(secret_schema, struct gateway_secret,
    FIELD(struct gateway_secret, credential_id, TEXT, 1, ID_TEXT_SIZE - 1),
    FIELD(struct gateway_secret, value, PATH, 0, CREDENTIAL_VALUE_MAX));

DEFINE_SCHEMA(configure_schema, struct gateway_configure,
    FIELD(struct gateway_configure, rules, TEXT, 1, FRAME_PAYLOAD_MAX),
    FIELD_OF(struct gateway_configure, secrets, LIST, 0, POLICY_CREDENTIALS_MAX, secret_schema),
    FIELD(struct gateway_configure, certificate, TEXT, 0, 16 * KIB),
    FIELD(struct gateway_configure, key, TEXT, 0, 16 * KIB));

DEFINE_SCHEMA(watch_schema, struct gateway_watch,
    FIELD(struct gateway_watch, delay, INTEGER, 0, HOUR));

DEFINE_SCHEMA(read_records_schema, struct gateway_read_records,
    FIELD(struct gateway_read_records, acknowledged, INTEGER, 0, COUNT_MAX));

DEFINE_SCHEMA(record_schema, struct gateway_record,
    FIELD(struct gateway_record, at, INTEGER, 0, TIME_MAX),
    FIELD(struct gateway_record, kind, INTEGER, AUDIT_EGRESS, AUDIT_CREDENTIAL),
    FIELD(struct gateway_record, outcome, INTEGER, 0, AUDIT_OUTCOME_COUNT - 1),
    FIELD(struct gateway_record, action, TEXT, 1, AUDIT_ACTION_SIZE - 1),
    FIELD(struct gateway_record, target, TEXT, 0, AUDIT_TARGET_SIZE - 1),
    FIELD(struct gateway_record, detail, TEXT, 0, AUDIT_DETAIL_SIZE - 1));

DEFINE_SCHEMA(records_schema, struct gateway_records,
    FIELD(struct gateway_records, last, INTEGER, 0, COUNT_MAX),
    FIELD_OF(struct gateway_records, records, LIST, 0, GATEWAY_RECORDS_MAX, record_schema));

DEFINE_SCHEMA(counters_schema, struct gateway_counters,
    FIELD(struct gateway_counters, active_connections, INTEGER, 0, COUNT_MAX),
    FIELD(struct gateway_counters, total_connections, INTEGER, 0, COUNT_MAX),
    FIELD(struct gateway_counters, denied_connections, INTEGER, 0, COUNT_MAX),
    FIELD(struct gateway_counters, bytes_forwarded, INTEGER, 0, COUNT_MAX));
/* clang-format on */

static const struct {
    const struct schema *schema;
    enum gateway_message_type reply;
} rules[GATEWAY_MESSAGE_TYPE_END] = {
    [GATEWAY_DONE] = {&empty_schema, 0},
    [GATEWAY_FAILURE] = {&failure_schema, 0},
    [GATEWAY_CONFIGURE] = {&configure_schema, GATEWAY_DONE},
    [GATEWAY_WATCH] = {&watch_schema, GATEWAY_DONE},
    [GATEWAY_READ_RECORDS] = {&read_records_schema, GATEWAY_RECORDS},
    [GATEWAY_RECORDS] = {&records_schema, 0},
    [GATEWAY_READ_COUNTERS] = {&empty_schema, GATEWAY_COUNTERS},
    [GATEWAY_COUNTERS] = {&counters_schema, 0},
};

/* Every member of the union starts where this one does. */
#define BODY(message) (&(message)->failure)

int gateway_link_send(struct gateway_link *link, const struct gateway_message *message,
                      struct deadline deadline, struct error *error) {
    AUTO(buffer_clear) struct buffer frame = BUFFER_WITH_LIMIT(FRAME_SIZE_MAX);
    size_t start = frame_begin(&frame, message->type, 0);
    schema_encode(rules[message->type].schema, BODY(message), &frame);
    frame_end(&frame, start);
    if (frame.failed)
        return error_set(error, ERROR_TOO_LARGE, "the message does not fit in a frame");
    return io_send(link->socket, frame.data, frame.length, NULL, deadline, error);
}

int gateway_link_send_failure(struct gateway_link *link, const struct error *failure,
                              struct deadline deadline, struct error *error) {
    struct gateway_message message = {GATEWAY_FAILURE,
                                      .failure = {failure->code, failure->message, NULL}};
    return gateway_link_send(link, &message, deadline, error);
}

static void forget_message(struct gateway_link *link) {
    if (link->message.type)
        schema_clear(rules[link->message.type].schema, BODY(&link->message));
    memset(&link->message, 0, sizeof link->message);
    buffer_consume(&link->input, TAKE(link->message_size, 0));
}

int gateway_link_receive(struct gateway_link *link, struct deadline deadline, struct error *error) {
    forget_message(link);

    struct frame frame;
    size_t used = 0;
    while (!TRY(frame_parse(link->input.data, link->input.length, &frame, &used, error))) {
        size_t most = MAX(link->input.capacity, 4 * KIB);
        TRY(io_receive(link->socket, &link->input, most, NULL, deadline, error));
    }
    link->message_size = used;

    if (frame.type == 0 || frame.type >= GATEWAY_MESSAGE_TYPE_END)
        return error_set(error, ERROR_UNSUPPORTED, "a message of unknown type %u", frame.type);
    link->message.type = frame.type;
    return schema_decode(rules[frame.type].schema, frame.payload, frame.length,
                         BODY(&link->message), error);
}

int gateway_link_ask(struct gateway_link *link, const struct gateway_message *request,
                     struct deadline deadline, struct error *error) {
    TRY(gateway_link_send(link, request, deadline, error));
    TRY(gateway_link_receive(link, deadline, error));

    const struct gateway_message *reply = &link->message;
    if (reply->type == GATEWAY_FAILURE)
        return error_set(error, (enum error_code)reply->failure.code, "%s", reply->failure.message);
    if (reply->type != rules[request->type].reply)
        return error_set(error, ERROR_PROTOCOL, "the gateway sent a reply of type %u", reply->type);
    return 0;
}

void gateway_link_close(struct gateway_link *link) {
    close_fd(&link->socket);
    forget_message(link);
    buffer_clear(&link->input);
}
