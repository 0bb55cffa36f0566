/* The frames that a client sends on a session's WebSocket, and the thread that answers them.
 *
 * Three threads serve such a WebSocket, so that no direction waits for another. The handler's sends
 * output. This one receives, and sends signals and resizes at once. It leaves input to a third
 * (input_queue.h), and stops receiving only while that one's queue is full. */
#pragma once

#include "api/call.h"
#include "api/space/frames.h"

/* Room for 1 MiB of input in base64. */
#define CLIENT_FRAME_SIZE_MAX (3 * MIB / 2)

/* `ret_type` points into the frame. Its errors are frame_error()s. */
int client_frame_parse(const struct websocket_message *message, json_t **ret_frame,
                       const char **ret_type, struct error *error);

struct client_reader;

/* Replies go to the WebSocket of `frames`, which must outlive the reader, as must the call. It
 * serves the client until `hold_fd`, which it copies, is readable. */
int client_reader_start(const struct api_call *call, const struct frames *frames, int hold_fd,
                        struct client_reader **ret_reader, struct error *error);

/* POLLRDHUP comes once the client has gone or has asked to close, and its input has had a moment to
 * reach the process. */
int client_reader_socket(const struct client_reader *reader);

/* Waits for its threads, after which no more replies are sent. Returns whether the client had sent
 * `close`. It may be called again. */
bool client_reader_stop(struct client_reader *reader);

void client_reader_free(struct client_reader *reader);
DEFINE_AUTO_POINTER(struct client_reader, client_reader_free)
