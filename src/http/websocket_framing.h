/* WebSocket's frames, over wslay: bytes to messages and back. It does no I/O and takes no lock. */
#pragma once

#include "http/websocket.h"

#define WEBSOCKET_REASON_LENGTH_MAX 123

/* Must not be moved once it is initialised. */
struct websocket_framing {
    struct buffer input;  /* for the caller to fill, once websocket_framing_next() has returned 0 */
    struct buffer output; /* for the caller to send */
    struct error ending;  /* once it has a code, no further message will arrive */
    unsigned peer_code;
    char peer_reason[WEBSOCKET_REASON_LENGTH_MAX + 1];

    /* Private. */
    struct wslay_event_context *wslay;
    size_t input_used;
    bool in_data_frame;
    bool in_close_frame;
    struct buffer close;    /* that frame's payload */
    struct buffer partial;  /* the message that is arriving */
    struct buffer complete; /* for each message: its kind, its length, its bytes and a NUL */
    size_t complete_used;
};

int websocket_framing_init(struct websocket_framing *framing, bool is_client, size_t message_max,
                           struct error *error);
void websocket_framing_clear(struct websocket_framing *framing);

/* 1 with the next message, 0 if more input is needed, or the ending. May add to the output. */
int websocket_framing_next(struct websocket_framing *framing, struct websocket_message *ret_message,
                           struct error *error);

int websocket_framing_add(struct websocket_framing *framing, enum websocket_kind kind,
                          const void *bytes, size_t length, struct error *error);
int websocket_framing_add_ping(struct websocket_framing *framing, struct error *error);
void websocket_framing_add_close(struct websocket_framing *framing, enum websocket_close_code code,
                                 const char *reason);
