/* The messages by which a keeper parses a guest's HTTP response, so that the server need not.
 *
 * The server passes on what it reads from a port, unseen, and gets the response's parts back. One
 * conversation parses one response. A malformed or unfinished one is a FAILURE. */
#pragma once

#include "wire/schema.h"

#define WIRE_RESPONSE_DATA_MAX (256 * KIB)
#define WIRE_RESPONSE_CONTENT_MAX (384 * KIB)
#define WIRE_RESPONSE_HEADERS_MAX 256
#define WIRE_RESPONSE_TEXT_MAX (64 * KIB)

/* Of a conversation, only the first request's count. */
struct wire_response_options {
    uint64_t to_head; /* the request's method was HEAD */

    /* Unless it is empty, `sought` is replaced throughout the body. Nothing is told until that is
     * whole, and it may have WIRE_RESPONSE_DATA_MAX bytes. */
    const char *sought;
    const char *replacement;
};

struct wire_parse_response {
    struct wire_response_options options;
    struct wire_bytes data; /* empty once the guest has closed the connection */
};

struct wire_header {
    const char *name;
    const char *value;
};

struct wire_response_head {
    uint64_t status; /* 0 in every part but one, before which there is no content */
    uint64_t sized;
    uint64_t length; /* of the body, if it is sized */
    WIRE_LIST(struct wire_header) headers;
};

struct wire_response_part {
    struct wire_response_head head;
    struct wire_bytes content; /* of the body, without its framing */
    uint64_t complete;
    uint64_t surplus; /* once it is complete: how many bytes of `data` came after its end */
};

extern const struct schema parse_response_schema;
extern const struct schema response_part_schema;
