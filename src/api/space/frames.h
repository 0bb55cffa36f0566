/* The frames that the server sends on a session's stream. These functions never wait: they add to
 * an event stream's batch, or to a WebSocket's queue.
 *
 * An event's id says where in the process's output to go on after it, so resuming needs no state on
 * the host. Output has the id 2 * (the offset after it). A resync_required has 2 * (the offset at
 * which output goes on) + 1, which sorts between the output before it and after it. */
#pragma once

#include <jansson.h>

#include "http/sse_writer.h"
#include "http/websocket.h"
#include "model/node.h"
#include "model/session.h"
#include "wire/message.h"

/* For one thread. It has a writer or a WebSocket. */
struct frames {
    struct sse_writer *writer;
    const char *process_id;
    bool skipped_output;
    int64_t next_id; /* unless it is 0, frames_add() counts on from it for frames without an id */

    struct websocket *websocket;
    bool resumable;      /* the client asked for event ids and offsets, which SPACE does not send */
    bool failed;         /* the WebSocket did not take a frame */
    struct buffer frame; /* the one that is being written */
};

struct frames frames_on_websocket(struct websocket *websocket, bool resumable);

/* For another thread on the same WebSocket. */
struct frames frames_beside(const struct frames *frames);

void frames_clear(struct frames *frames);
DEFINE_AUTO_VALUE(struct frames, frames_clear)

uint64_t frames_offset_after(uint64_t event_id);

/* Takes over `members`. `id` may be SSE_NO_ID. */
void frames_add(struct frames *frames, const char *type, int64_t id, json_t *members);

/* `worker` is NULL on a single host. */
void frames_add_attached(struct frames *frames, const struct session_id *session,
                         const struct node_id *worker);
void frames_add_process_started(struct frames *frames, uint32_t pid);
void frames_add_closed(struct frames *frames, const char *reason);

/* resync_required if there is a gap; stdout and stderr; process_exited and closed at the end */
void frames_add_output(struct frames *frames, const struct wire_output *output);

/* error and closed; or closed alone, for a failure of session_hold_check() */
void frames_add_failure(struct frames *frames, const struct error *failure);

/* The answers to a client's frame: control_accepted, input_accepted, and an error after which the
 * stream goes on. */
void frames_add_accepted(struct frames *frames, int64_t seq);
void frames_add_input_accepted(struct frames *frames, int64_t seq, uint64_t offset);
void frames_add_refusal(struct frames *frames, int64_t seq, const struct error *failure);

/* An error frame's code follows from the error, unless one of these has named it. */
#define frame_error(error, code, name, ...) error_set_detail(error, code, "code", name, __VA_ARGS__)
int frame_error_name(struct error *error, const char *name);
