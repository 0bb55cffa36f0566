/* Sessions of every kind, their attach tokens, and the connections that they let in. Every function
 * may be called from any thread.
 *
 * A token is checked when a client connects, and lasts five minutes. A connection outlasts it, but
 * not the session's revocation; one that has no process ends at the session's expiry too. */
#pragma once

#include "control/control.h"

/* ---- Making one ----
 *
 * Both count as a use of the sandbox, and may wake it. A replay replaces the attach token. Too many
 * sessions is ERROR_BUSY. */

/* For a file watch, a port or a protocol. The caller has checked the target. */
int control_create_session(struct control *control, const struct sandbox_id *id,
                           enum session_kind kind, const struct session_target *target,
                           const struct idempotency *idempotency, struct session *ret_session,
                           struct token *ret_token, struct error *error);

/* For a process or a terminal. Records the command, which starts at the first attach. */
int control_create_command(struct control *control, const struct sandbox_id *id,
                           enum session_kind kind, const struct command *command,
                           const struct idempotency *idempotency, struct session *ret_session,
                           struct token *ret_token, struct error *error);

/* ---- Looking after them; none of these needs the sandbox to run ---- */

int control_get_session(struct control *control, const struct sandbox_id *id,
                        const struct session_id *session, struct session *ret_session,
                        struct error *error);

/* Newest first, from just after `after`, which may be NULL. SESSION_KIND_COUNT is any kind. */
int control_list_sessions(struct control *control, const struct sandbox_id *id,
                          enum session_kind kind, const struct session_id *after, size_t limit,
                          struct session_page *ret_page, struct error *error);

/* Durably, and for good: its token stops working and its connections end. A process that has
 * started runs on. Revoking it again changes nothing. */
int control_revoke_session(struct control *control, const struct sandbox_id *id,
                           const struct session_id *session, struct session *ret_session,
                           struct error *error);

/* Gives a session a new attach token, in place of the old, and another day. `session` may also be a
 * process that the sandbox got from a fork or a snapshot, which then gets a session with a new id;
 * only that needs the guest. A revoked one is ERROR_CONFLICT with the `reason` "session_ended". */
int control_renew_session(struct control *control, const struct sandbox_id *id,
                          const struct session_id *session, struct session *ret_session,
                          struct token *ret_token, struct error *error);

/* ---- Connections ---- */

/* ERROR_UNAUTHORIZED unless `token` is this session's and both are still valid. */
int control_authenticate_session(struct control *control, const struct session_id *id,
                                 const char *token, struct session *ret_session,
                                 struct error *error);

/* One connection's place in its session: take one for as long as a client is served. It does not
 * wake the sandbox, nor keep it awake. */
struct session_hold;

/*   ERROR_CONFLICT      with the `reason` "already_attached": the kind takes one client at a time
 *   ERROR_BUSY          with the `reason` "too_many_streams"
 *   ERROR_UNAUTHORIZED  as from session_hold_check() */
int control_hold_session(struct control *control, const struct session *session,
                         struct session_hold **ret_hold, struct error *error);

/* Poll it for POLLIN, which comes, and stays, once the connection must end. Never read it. */
int session_hold_fd(const struct session_hold *hold);

/* From then on this is ERROR_UNAUTHORIZED, with the `reason` "revoked" or "token_expired". */
int session_hold_check(const struct session_hold *hold, struct error *error);

void session_hold_free(struct session_hold *hold);
DEFINE_AUTO_POINTER(struct session_hold, session_hold_free)
