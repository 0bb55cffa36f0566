/* What the APIs may ask of Berth. Every function may be called from any thread.
 *
 * A change to a sandbox is stored durably as an operation before its call returns, and carried out
 * later. Requests are checked here, so a caller only has to parse them. */
#pragma once

#include "base/clock.h"
#include "model/command.h"
#include "model/operation.h"
#include "model/sandbox.h"
#include "model/token.h"
#include "wire/call.h"

struct control;
struct node;
struct store;

/* ---- The server's life ---- */

struct control_settings {
    unsigned max_sandboxes;
};

/* The store and the node must outlive it. Operations are accepted at once, but wait for
 * control_start(). */
int control_new(struct store *store, struct node *node, const struct control_settings *settings,
                struct control **ret_control, struct error *error);

/* Call once the node is prepared. Also takes up what an earlier server left unfinished. */
int control_start(struct control *control, struct error *error);

/* Ends every wait for a sandbox or an operation to change, and lets running operations finish. */
void control_drain(struct control *control);

void control_free(struct control *control);
DEFINE_AUTO_POINTER(struct control, control_free)

enum control_phase {
    CONTROL_STARTING,
    CONTROL_READY,
    CONTROL_DRAINING
};
enum control_phase control_phase(struct control *control);

/* ---- Access ---- */

/* Makes it the one management token, in place of any other. */
int control_set_admin_token(struct control *control, const struct token *token,
                            struct error *error);

/* ERROR_UNAUTHORIZED unless it is a valid management token. */
int control_authenticate(struct control *control, const char *token, struct error *error);

/* The installation's secret for signing page cursors. */
const char *control_cursor_key(const struct control *control);

/* Makes a mutation safe to repeat: the same key in the same scope gives the first answer again, or
 * ERROR_KEY_REUSED if the request differs. */
struct idempotency {
    const char *scope; /* the method and the route's template */
    const char *key;
};

/* ---- Sandboxes and operations ---- */

int control_create_sandbox(struct control *control, const struct sandbox_request *request,
                           const struct idempotency *idempotency, struct operation *ret_operation,
                           struct error *error);

/* For OPERATION_DELETE and the actions. */
int control_act(struct control *control, const struct sandbox_id *id, enum operation_kind kind,
                const struct idempotency *idempotency, struct operation *ret_operation,
                struct error *error);

int control_get_sandbox(struct control *control, const struct sandbox_id *id,
                        struct sandbox *ret_sandbox, struct error *error);

/* Newest first, from just after `after`, which may be NULL and need not exist any more. */
int control_list_sandboxes(struct control *control, const struct sandbox_id *after, size_t limit,
                           struct sandbox_page *ret_page, struct error *error);

/* Waits up to `wait` milliseconds for the operation to end; it is no error if it has not. */
int control_get_operation(struct control *control, const struct operation_id *id, int64_t wait,
                          struct operation *ret_operation, struct error *error);

/* ---- Processes ----
 *
 * These need a sandbox that is running or about to be. Where there is a `call`, it starts as
 * CALL_ON(-1), and the answer is in call->reply: `process` for one, `processes` for a list. */

int control_get_process(struct control *control, const struct sandbox_id *id,
                        const char *process_id, struct call *call, struct error *error);

/* `after` is a process id, or "". */
int control_list_processes(struct control *control, const struct sandbox_id *id, const char *after,
                           size_t limit, struct call *call, struct error *error);

int control_signal_process(struct control *control, const struct sandbox_id *id,
                           const char *process_id, int64_t signal, struct error *error);
int control_kill_process(struct control *control, const struct sandbox_id *id,
                         const char *process_id, struct error *error);

/* ---- Commands and their output ---- */

/* Records a command, which starts at its first attach. A replay replaces the attach token. */
int control_create_command(struct control *control, const struct sandbox_id *id,
                           const struct command *command, const struct idempotency *idempotency,
                           struct session *ret_session, struct token *ret_token,
                           struct error *error);

/* ERROR_UNAUTHORIZED unless `token` is this session's and both are still valid. */
int control_authenticate_session(struct control *control, const struct session_id *id,
                                 const char *token, struct session *ret_session,
                                 struct error *error);

struct attachment;

/* Starts the session's process if this is the first attach, to read its output from `offset`.
 * Besides what a spawn can fail with (wire/message.h), the `reason` detail tells these apart:
 *   ERROR_CONFLICT     "sandbox_not_running", or "already_attached", which is worth retrying
 *   ERROR_UNAVAILABLE  "not_ready": the sandbox did not come to run within 45 s
 *   ERROR_BUSY         too many streams */
int control_attach(struct control *control, const struct session *session, uint64_t offset,
                   struct attachment **ret_attachment, struct error *error);

uint32_t attachment_pid(const struct attachment *attachment);

/* Waits for more output, through pauses and suspensions of the sandbox. *ret_output is valid until
 * the next call; it is the last one if its status is not PROCESS_RUNNING.
 *   ERROR_TIMED_OUT     nothing came by the deadline; call again
 *   ERROR_DISCONNECTED  the peer of `client_socket` has hung up, or the server is draining
 * Any other error ends the stream: the sandbox was deleted, stopped or lost. */
int attachment_read(struct attachment *attachment, int client_socket, struct deadline deadline,
                    const struct wire_output **ret_output, struct error *error);

/* Leaves the process running. */
void attachment_free(struct attachment *attachment);
DEFINE_AUTO_POINTER(struct attachment, attachment_free)
