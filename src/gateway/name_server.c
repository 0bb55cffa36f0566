#include "gateway/name_server.h"

#include "base/text.h"
#include "base/thread.h"
#include "gateway/configuration.h"
#include "gateway/dns.h"
#include "gateway/network_order.h"
#include "gateway/records.h"
#include "gateway/stand_in.h"

#define DATAGRAM_MAX 1232
#define STREAM_PATIENCE (10 * SECOND)

/* One lookup is several queries, for each type of address. They make one record. */
static void record_refusal(const struct dns_query *query, const char *reason) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char last_name[sizeof query->name];
    static struct deadline quiet_until;

    LOCK_SCOPE(&lock);
    if (text_equal(last_name, query->name) && !deadline_passed(quiet_until))
        return;
    text_copy(last_name, sizeof last_name, query->name);
    quiet_until = deadline_in(SECOND);
    records_add(AUDIT_EGRESS, AUDIT_DENIED, "dns", query->name, reason);
}

static void answer(const uint8_t *bytes, size_t length, struct buffer *reply) {
    struct dns_query query;
    if (!dns_parse_query(bytes, length, &query))
        return;
    if (query.fault) {
        dns_append_reply(reply, &query, &(struct dns_answer){.code = query.fault});
        return;
    }

    CURRENT_CONFIGURATION(configuration);
    struct host_name name;
    struct egress_verdict verdict = {.reason = "it is not the full name of a host"};
    if (host_name_parse(query.name, strlen(query.name), &name))
        verdict = egress_decide_query(&configuration->rules, &name);

    struct dns_answer result = {0};
    struct address address;
    if (!verdict.allowed) {
        record_refusal(&query, verdict.reason);
        result = (struct dns_answer){.code = DNS_NO_SUCH_NAME, .reason = verdict.reason};
    } else if (query.type == DNS_TYPE_A) {
        address = stand_in_assign(&name);
        result.address = address.bytes + sizeof address.bytes - 4;
    }
    dns_append_reply(reply, &query, &result);
}

void name_server_serve_datagram(int socket) {
    uint8_t query[DATAGRAM_MAX];
    struct sockaddr_storage sender;
    socklen_t size = sizeof sender;
    ssize_t length = recvfrom(socket, query, sizeof query, 0, (struct sockaddr *)&sender, &size);

    AUTO(buffer_clear) struct buffer reply = BUFFER_WITH_LIMIT(DNS_REPLY_MAX);
    if (length > 0)
        answer(query, (size_t)length, &reply);
    if (reply.length > 0)
        sendto(socket, reply.data, reply.length, 0, (struct sockaddr *)&sender, size);
}

int name_server_serve_stream(struct stream *guest, struct error *error) {
    struct deadline deadline = deadline_in(STREAM_PATIENCE);
    for (;;) {
        struct reader input = {guest->input.data, guest->input.length, false};
        struct reader query = reader_take_counted(&input, 2);
        if (query.failed && guest->end != STREAM_OPEN)
            return 0;
        if (query.failed || !stream_has_room(guest)) {
            TRY(streams_move(guest, NULL, deadline, error));
            continue;
        }

        AUTO(buffer_clear) struct buffer reply = BUFFER_WITH_LIMIT(DNS_REPLY_MAX);
        answer(query.data, query.length, &reply);
        if (reply.length == 0)
            return 0;
        buffer_append_big(&guest->output, (uint32_t)reply.length, 2);
        buffer_append(&guest->output, reply.data, reply.length);
        buffer_consume(&guest->input, 2 + query.length);
        deadline = deadline_in(STREAM_PATIENCE);
    }
}
