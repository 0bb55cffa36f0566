/* Sessions, and the commands that have yet to start. The rules of store.h apply. The state that is
 * kept is never SESSION_RECONNECTING, and nothing changes SESSION_REVOKED. */
#pragma once

#include "model/command.h"
#include "store/store.h"

/* `command` is NULL if the session has nothing to start. */
int store_add_session(struct store *store, const struct session *session,
                      const struct command *command, struct error *error);
int store_get_session(struct store *store, const struct session_id *id, struct session *ret_session,
                      struct error *error);

/* Returns whether the sandbox has a session with that id, or for that process. */
int store_find_session(struct store *store, const struct sandbox_id *sandbox,
                       const struct session_id *name, struct session *ret_session,
                       struct error *error);

/* Newest first. SESSION_KIND_COUNT is any kind, and `after` may be NULL. */
int store_list_sessions(struct store *store, const struct sandbox_id *sandbox,
                        enum session_kind kind, const struct session_id *after, size_t limit,
                        struct session_page *ret_page, struct error *error);

/* Writes its own expiry too. */
int store_update_session_token(struct store *store, const struct session *session,
                               struct error *error);

/* Returns 0 if the session has started: its command is not kept after that. */
int store_get_command(struct store *store, const struct session_id *id, struct command *ret_command,
                      struct error *error);

/* Marks it as started; if it had, and has no port, that is a reconnection. */
int store_note_connection(struct store *store, const struct session_id *id,
                          enum session_state state, struct error *error);

int store_set_session_state(struct store *store, const struct session_id *id,
                            enum session_state state, struct error *error);

/* Also drops a command that has not started. */
int store_revoke_session(struct store *store, const struct session_id *id, struct error *error);

/* The first sets `rewound` on a sandbox's started sessions. The second clears it on one, unless the
 * sandbox has left that generation. */
int store_rewind_sessions(struct store *store, const struct sandbox_id *id, struct error *error);
int store_mark_session_in_step(struct store *store, const struct session_id *id, int64_t generation,
                               struct error *error);

/* For a sandbox that has lost its processes: their sessions are closed, and none of its commands
 * may start any more. */
int store_abandon_sessions(struct store *store, const struct sandbox_id *id, struct error *error);

/* How many of a sandbox's commands have not started. Drops first those whose token expired before
 * `since`. */
int store_count_pending_commands(struct store *store, const struct sandbox_id *id, int64_t since,
                                 struct error *error);

/* How many of a sandbox's sessions have no process and are not revoked. Drops first those without a
 * process that have expired. */
int store_count_standing_sessions(struct store *store, const struct sandbox_id *id,
                                  struct error *error);

/* Drops expired sessions that never started, and the oldest of a sandbox that has very many; but
 * none that store_count_standing_sessions() counts. */
int store_expire_sessions(struct store *store, struct error *error);
