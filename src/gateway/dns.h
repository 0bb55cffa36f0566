/* The DNS messages that the gateway exchanges with its guest. It does no I/O. */
#pragma once

#include "base/buffer.h"

#define DNS_PORT 53
#define DNS_REPLY_MAX ((size_t)512)
#define DNS_TYPE_A 1

enum dns_code {
    DNS_NO_ERROR = 0,
    DNS_MALFORMED = 1,
    DNS_NO_SUCH_NAME = 3,
    DNS_NOT_IMPLEMENTED = 4,
};

struct dns_query {
    uint16_t id;
    uint16_t flags;
    enum dns_code fault; /* unless 0, this is the answer, whatever was asked */
    char name[256];      /* with '?' for a dot within a label, and for what is not printable */
    uint16_t type;
    bool extended;          /* it has an EDNS record */
    struct reader question; /* points into the parsed bytes */
};

struct dns_answer {
    enum dns_code code;
    const uint8_t *address; /* four bytes, or NULL */
    const char *reason;     /* for a refusal; sent as an extended error where the query allows */
};

/* False for what deserves no reply at all. */
bool dns_parse_query(const uint8_t *bytes, size_t length, struct dns_query *ret_query);

/* Appends at most DNS_REPLY_MAX bytes. */
void dns_append_reply(struct buffer *reply, const struct dns_query *query,
                      const struct dns_answer *answer);
