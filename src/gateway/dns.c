#include "gateway/dns.h"

#include <ctype.h>
#include <string.h>

#include "gateway/network_order.h"

#define FLAG_REPLY 0x8000
#define FLAG_OPCODE 0x7800
#define FLAG_RECURSION_DESIRED 0x0100
#define FLAG_RECURSION_AVAILABLE 0x0080

#define CLASS_INTERNET 1
#define TYPE_OPTIONS 41
#define OPTION_EXTENDED_ERROR 15
#define EXTENDED_ERROR_BLOCKED 15
#define POINTER_TO_QUESTION 0xc00c

#define LABEL_MAX 63
#define NAME_MAX_LENGTH 253
#define REASON_MAX 200
#define TTL_SECONDS 5

/* A question has nothing before it to point to, so compression is refused as a long label. */
static bool parse_name(struct reader *reader, char *ret_name) {
    for (size_t length = 0;;) {
        struct reader label = reader_take_counted(reader, 1);
        if (label.length == 0)
            return !label.failed;
        if (length > 0)
            ret_name[length++] = '.';
        if (label.length > LABEL_MAX || length + label.length > NAME_MAX_LENGTH)
            return false;

        for (size_t i = 0; i < label.length; i++) {
            uint8_t byte = label.data[i];
            ret_name[length++] = (char)(isgraph(byte) && byte != '.' ? byte : '?');
        }
    }
}

bool dns_parse_query(const uint8_t *bytes, size_t length, struct dns_query *ret_query) {
    struct reader reader = {bytes, length, false};
    struct dns_query query = {0};
    query.id = (uint16_t)reader_take_big(&reader, 2);
    query.flags = (uint16_t)reader_take_big(&reader, 2);
    uint32_t questions = reader_take_big(&reader, 2);
    uint32_t records = reader_take_big(&reader, 4);
    uint32_t additions = reader_take_big(&reader, 2);
    if (reader.failed || query.flags & FLAG_REPLY)
        return false;
    *ret_query = query;

    query.question = reader;
    bool named = parse_name(&reader, query.name);
    query.type = (uint16_t)reader_take_big(&reader, 2);
    uint32_t class = reader_take_big(&reader, 2);
    query.question.length -= reader.length;

    if (query.flags & FLAG_OPCODE) {
        ret_query->fault = DNS_NOT_IMPLEMENTED;
    } else if (!named || reader.failed || questions != 1 || records != 0) {
        ret_query->fault = DNS_MALFORMED;
    } else {
        /* An EDNS record has an empty name, which is one zero byte. */
        query.extended = additions > 0 && reader_take_big(&reader, 3) == TYPE_OPTIONS;
        query.fault = class == CLASS_INTERNET ? DNS_NO_ERROR : DNS_NOT_IMPLEMENTED;
        *ret_query = query;
    }
    return true;
}

static void append_options(struct buffer *reply, const char *reason) {
    uint32_t length = reason ? (uint32_t)strnlen(reason, REASON_MAX) : 0;
    buffer_append_big(reply, TYPE_OPTIONS, 3);
    buffer_append_big(reply, DNS_REPLY_MAX, 2);
    buffer_append_big(reply, 0, 4);
    buffer_append_big(reply, reason ? 6 + length : 0, 2);
    if (!reason)
        return;

    buffer_append_big(reply, OPTION_EXTENDED_ERROR, 2);
    buffer_append_big(reply, 2 + length, 2);
    buffer_append_big(reply, EXTENDED_ERROR_BLOCKED, 2);
    buffer_append(reply, reason, length);
}

void dns_append_reply(struct buffer *reply, const struct dns_query *query,
                      const struct dns_answer *answer) {
    uint32_t echoed = query->flags & (FLAG_OPCODE | FLAG_RECURSION_DESIRED);
    buffer_append_big(reply, query->id, 2);
    buffer_append_big(reply, FLAG_REPLY | FLAG_RECURSION_AVAILABLE | echoed | answer->code, 2);
    buffer_append_big(reply, query->question.length > 0, 2);
    buffer_append_big(reply, answer->address != NULL, 2);
    buffer_append_big(reply, 0, 2);
    buffer_append_big(reply, query->extended, 2);
    buffer_append(reply, query->question.data, query->question.length);

    if (answer->address) {
        buffer_append_big(reply, POINTER_TO_QUESTION, 2);
        buffer_append_big(reply, DNS_TYPE_A, 2);
        buffer_append_big(reply, CLASS_INTERNET, 2);
        buffer_append_big(reply, TTL_SECONDS, 4);
        buffer_append_big(reply, 4, 2);
        buffer_append(reply, answer->address, 4);
    }
    if (query->extended)
        append_options(reply, answer->reason);
}
