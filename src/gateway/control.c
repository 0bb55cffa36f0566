#include "gateway/control.h"

#include <sys/eventfd.h>

#include "base/memory.h"
#include "base/thread.h"
#include "gateway/configuration.h"
#include "gateway/flow.h"
#include "gateway/records.h"

#define REPLY_TIME (30 * SECOND)

struct conversation {
    struct gateway_link link;
    int configured;
};

static int reply(struct gateway_link *link, struct gateway_message message, struct error *error) {
    return gateway_link_send(link, &message, deadline_in(REPLY_TIME), error);
}

static int send_records(struct gateway_link *link, struct error *error) {
    struct gateway_message message = {.type = GATEWAY_RECORDS};
    AUTO_FREE struct audit_record *records = NULL;
    size_t count = records_read(link->message.read_records.acknowledged, GATEWAY_RECORDS_MAX,
                                &records, &message.records.last);

    AUTO_FREE struct gateway_record *items = NEW_ARRAY(struct gateway_record, count);
    for (size_t i = 0; i < count; i++) {
        const struct audit_record *record = &records[i];
        items[i] = (struct gateway_record){(uint64_t)record->at, record->kind,   record->outcome,
                                           record->action,       record->target, record->detail};
    }
    message.records.records.items = items;
    message.records.records.count = count;
    return reply(link, message, error);
}

static int answer(struct conversation *conversation, struct error *error) {
    struct gateway_link *link = &conversation->link;
    TRY(gateway_link_receive(link, DEADLINE_NEVER, error));

    switch (link->message.type) {
    case GATEWAY_CONFIGURE:
        TRY(configuration_replace(&link->message.configure, error));
        flows_enforce();
        eventfd_write(conversation->configured, 1);
        return reply(link, (struct gateway_message){.type = GATEWAY_DONE}, error);
    case GATEWAY_WATCH:
        records_wait(deadline_in((int64_t)link->message.watch.delay));
        return reply(link, (struct gateway_message){.type = GATEWAY_DONE}, error);
    case GATEWAY_READ_RECORDS:
        return send_records(link, error);
    case GATEWAY_READ_COUNTERS:
        return reply(link, (struct gateway_message){GATEWAY_COUNTERS, .counters = flows_count()},
                     error);
    default:
        return error_set(error, ERROR_UNSUPPORTED, "message %d is not a request",
                         link->message.type);
    }
}

static void *converse(void *argument) {
    AUTO_FREE struct conversation *conversation = argument;
    for (;;) {
        struct error error;
        if (answer(conversation, &error) >= 0)
            continue;
        if (gateway_link_send_failure(&conversation->link, &error, deadline_in(REPLY_TIME), NULL) <
                0 ||
            error.code == ERROR_PROTOCOL || error.code == ERROR_DISCONNECTED)
            break;
    }
    gateway_link_close(&conversation->link);
    return NULL;
}

int control_start(int socket, int configured, struct error *error) {
    struct conversation *conversation = NEW(struct conversation);
    *conversation = (struct conversation){GATEWAY_LINK_ON(socket), configured};

    int result = thread_start(converse, conversation, NULL, error);
    if (result < 0) {
        gateway_link_close(&conversation->link);
        free(conversation);
    }
    return result;
}
