/* The HTTP response that comes from a port. The sandbox's keeper parses it, as wire/response.h
 * describes. A body of known length needs no parsing, and is only counted; any other is cut short
 * by a suspension, which ends the keeper.
 *
 * Whatever is wrong with a response is ERROR_PROTOCOL, with the `reason` "bad_response". */
#pragma once

#include "control/port_connection.h"
#include "wire/call.h"

struct port_response {
    struct control *control;
    const struct port_address *address;
    struct port_connection *connection;
    struct wire_response_options options;

    /* Private. `keeper` starts as CALL_ON(-1). */
    struct call keeper;
    struct wire_bytes content; /* parsed, but not yet read */
    bool complete;
    bool sized;
    uint64_t length_left;
};

/* The head lasts until the first port_response_read(). Its status is 101, or from 200. After a 101,
 * the connection's reads give what follows. */
int port_response_read_head(struct port_response *response, struct wire_response_head *ret_head,
                            struct error *error);

/* Returns 1 with some of the body, which lasts until the next call, or 0 at its end. */
int port_response_read(struct port_response *response, struct wire_bytes *ret_bytes,
                       struct error *error);

/* Whether the next read would not wait for the guest. */
bool port_response_is_at_hand(const struct port_response *response);

void port_response_clear(struct port_response *response);
DEFINE_AUTO_VALUE(struct port_response, port_response_clear)
