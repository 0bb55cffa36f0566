/* Frames: how messages travel on the stream sockets between server and keeper, and on the one byte
 * stream between keeper and agent.
 *
 *     u8 0xb7 | u8 0 | u16 type | u32 channel | u32 length | payload | u8 0xa5
 *
 * Zero bytes between frames mean nothing. A snapshot can cut the stream to the agent in mid-frame;
 * the keeper then sends FRAME_SIZE_MAX zeros, which complete that frame with a wrong last byte. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define FRAME_HEADER_SIZE 12
#define FRAME_PAYLOAD_MAX (576 * KIB)
#define FRAME_SIZE_MAX (FRAME_HEADER_SIZE + FRAME_PAYLOAD_MAX + 1)

struct frame {
    uint16_t type;
    uint32_t channel;
    const uint8_t *payload; /* points into the parsed bytes */
    size_t length;
};

/* Looks for a frame at the start of `bytes`. Returns 1 for a whole one, 0 if more bytes are needed,
 * and ERROR_PROTOCOL for garbage. In each case *ret_used says how many bytes to drop before the
 * next call: padding, the frame, or the garbage. */
int frame_parse(const uint8_t *bytes, size_t length, struct frame *ret_frame, size_t *ret_used,
                struct error *error);

void frame_append(struct buffer *buffer, const struct frame *frame);

/* For writing a payload in place: frame_begin() returns the `start` that frame_end() needs. */
size_t frame_begin(struct buffer *buffer, uint16_t type, uint32_t channel);
void frame_end(struct buffer *buffer, size_t start);

/* For a payload of which `lacking` more bytes are sent from elsewhere. */
void frame_end_lacking(struct buffer *buffer, size_t start, size_t lacking);
