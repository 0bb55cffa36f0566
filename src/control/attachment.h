/* A client's stream of the output of a process. */
#pragma once

#include "control/sessions.h"

struct attachment;

/* Starts the session's process if this is the first attach, to read its output from `offset`. If
 * the client cannot send input, a process that it starts finds its input at the end.
 *
 * It fails as control_hold_session() and a spawn (wire/message.h) can, and with these `reason`s:
 *   ERROR_CONFLICT     "sandbox_not_running"
 *   ERROR_UNAVAILABLE  "not_ready": the sandbox did not come to run within 45 s */
int control_attach(struct control *control, const struct session *session, uint64_t offset,
                   bool client_has_input, struct attachment **ret_attachment, struct error *error);

/* ---- For clients that have no attach token, and cannot resume from an offset ----
 *
 * Their attachments do not wait for a sandbox that is paused or suspended: reading then fails with
 * sandbox_not_running(), and after a rollback with ERROR_PRECONDITION. */

struct run_options {
    const char *tag; /* for control_find_process(); may be NULL */
    bool from_home;  /* the command's directory is taken from its user's home, not the template's */
};

/* Makes a session, starts its command and attaches, in one step. The guest keeps the command's
 * variables, to show them again. */
int control_run_command(struct control *control, const struct sandbox_id *id,
                        const struct command *command, const struct run_options *options,
                        struct attachment **ret_attachment, struct error *error);

/* Reads what a process prints from the time when it was found. It needs no session, so any number
 * of clients can, beside the one that is attached. */
int control_follow_process(struct control *control, const struct sandbox_id *id,
                           const struct wire_details *found, struct attachment **ret_attachment,
                           struct error *error);

/* ---- For every attachment ---- */

uint32_t attachment_pid(const struct attachment *attachment);
const struct session_hold *attachment_hold(const struct attachment *attachment);

/* Waits for more output, through pauses and suspensions of the sandbox. *ret_output is valid until
 * the next call; it is the last one if its status is not PROCESS_RUNNING.
 *   ERROR_TIMED_OUT     nothing came by the deadline; call again
 *   ERROR_DISCONNECTED  the peer of `client_socket` has hung up, or the server is draining
 * Any other error ends the stream: the session was revoked, or the sandbox deleted, stopped or
 * lost. */
int attachment_read(struct attachment *attachment, int client_socket, struct deadline deadline,
                    const struct wire_output **ret_output, struct error *error);

/* Leaves the process running. */
void attachment_free(struct attachment *attachment);
DEFINE_AUTO_POINTER(struct attachment, attachment_free)
