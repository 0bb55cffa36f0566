/* ---- holds.c ---- */

bool holds_exist(struct control *control, const struct session_id *id);

/* Call after the commit that revoked or renewed the session. */
void holds_update(struct control *control, const struct session *session);

/* ---- sessions.c ---- */

/* Records, lazily, that a client has connected and found the session in that state. */
int session_note_connection(struct control *control, const struct session_id *id,
                            enum session_state state, struct error *error);

/* Gives a session from the store its session_current_state(). */
void session_bring_up_to_date(struct control *control, struct session *session);

/* Yields ERROR_NOT_FOUND, of the sandbox if that is what is missing. */
int session_not_found(struct control *control, const struct sandbox_id *id,
                      const struct session_id *session, struct error *error);
