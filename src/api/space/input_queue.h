/* Input from a WebSocket that its process has yet to take, and the thread that passes it on in
 * order and acknowledges it. One other thread makes all these calls. */
#pragma once

#include "api/call.h"
#include "api/space/frames.h"
#include "control/input.h"

/* A client that stays within both is always listened to. */
#define INPUT_QUEUE_BYTES_MAX MIB
#define INPUT_QUEUE_FRAMES_MAX 1024

struct input_queue;

/* For the process of the call's session. Replies go to the WebSocket of `frames`, which must
 * outlive the queue, as must the call. */
int input_queue_start(const struct api_call *call, const struct frames *frames,
                      struct input_queue **ret_queue, struct error *error);

/* Whether one more frame, of any size, may be added. */
bool input_queue_has_room(struct input_queue *queue);

/* Readable if a frame has been answered since the last input_queue_has_room(). */
int input_queue_progress_fd(const struct input_queue *queue);

/* Takes over the data. `offset` is as in struct process_input. */
void input_queue_add(struct input_queue *queue, int64_t seq, uint64_t offset, struct buffer *data);
void input_queue_add_end(struct input_queue *queue, int64_t seq, uint64_t offset);

/* Waits until every frame has been answered, or until the deadline. */
void input_queue_drain(struct input_queue *queue, struct deadline deadline);

/* Drops what is left, without answering it. */
void input_queue_free(struct input_queue *queue);
DEFINE_AUTO_POINTER(struct input_queue, input_queue_free)
