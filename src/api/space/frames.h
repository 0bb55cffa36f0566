/* The frames of a process's event stream. These functions only add to the writer's batch.
 *
 * An event's id says where in the process's output to go on after it, so resuming needs no state on
 * the host. Output has the id 2 * (the offset after it). A resync_required has 2 * (the offset at
 * which output goes on) + 1, which sorts between the output before it and after it. */
#pragma once

#include "http/sse_writer.h"
#include "model/id.h"
#include "wire/message.h"

struct frames {
    struct sse_writer *writer;
    const char *process_id;
    bool skipped_output;
};

uint64_t frames_offset_after(uint64_t event_id);

/* attached, process_started */
void frames_add_start(struct frames *frames, const struct session_id *session, uint32_t pid);

/* resync_required if there is a gap; stdout and stderr; process_exited and closed at the end */
void frames_add_output(struct frames *frames, const struct wire_output *output);

/* error, closed */
void frames_add_failure(struct frames *frames, const struct error *failure);
