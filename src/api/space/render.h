/* Replies, from the model's types to JSON. Each function returns a new value, or NULL if it could
 * not be built, which api_reply() reports. */
#pragma once

#include <jansson.h>

#include "control/control.h"

/* ---- render_sandbox.c ---- */

json_t *space_render_sandbox(const struct sandbox *sandbox);
json_t *space_render_timeout(const struct sandbox *sandbox);
json_t *space_render_snapshot(const struct snapshot *snapshot);
json_t *space_render_stats(const struct sandbox_id *id, const struct sandbox_stats *stats);

/* ---- render_operation.c ---- */

json_t *space_render_operation(const struct operation *operation);
json_t *space_render_event(const struct operation_event *event);

/* The answer to a request that made an operation. */
json_t *space_render_accepted(const struct operation *operation, bool with_operation);

/* "pause_sandbox", "enable_sandbox_snapshots" and so on. */
char *space_operation_kind_name(enum operation_kind kind);

/* "operation.created" and so on. */
char *space_event_type(const struct operation_event *event);

/* ---- render_session.c ---- */

/* `token` is NULL unless one has just been issued. */
json_t *space_render_session(const struct session *session, const struct token *token,
                             const char *url_prefix);
json_t *space_render_command(const struct session *session, const struct token *token,
                             const char *url_prefix);

/* ---- render_process.c ---- */

json_t *space_render_process(const struct wire_process *process);

/* How a process ended, in SPACE's words. */
struct process_ending {
    const char *status;
    int exit_code;
    int signal;         /* 0 if none ended it */
    const char *reason; /* NULL unless there is more to say */
};

struct process_ending space_process_ending(const struct wire_status *status);
