#include "store/database.h"

#define SELECT_SESSIONS                                                                     \
    "SELECT id, sandbox_id, process_id, started, token_hash, token_expires_at, created_at," \
    " expires_at, rewound FROM sessions"
#define MARK_STARTED \
    "UPDATE sessions SET started = 1, arguments = NULL, environment = NULL, directory = NULL"

static int no_session(const struct session_id *id, struct error *error) {
    return error_set(error, ERROR_NOT_FOUND, "there is no session %s", id->text);
}

int store_add_session(struct store *store, const struct session *session,
                      const struct command *command, struct error *error) {
    AUTO_FREE char *arguments = database_encode_list(&command->arguments);
    AUTO_FREE char *environment = database_encode_list(&command->environment);
    return database_run(
        store,
        "INSERT INTO sessions (id, sandbox_id, process_id, started, token_hash, token_expires_at,"
        " created_at, expires_at, arguments, environment, directory, run_as, timeout)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
        VALUES(text_value(session->id.text), text_value(session->sandbox.text),
               text_value(session->process.text), integer_value(session->started),
               text_value(session->token_hash.text), integer_value(session->token_expires_at),
               integer_value(session->created_at), integer_value(session->expires_at),
               text_value(arguments), text_value(environment), text_value(command->directory),
               text_value(command->user), integer_value(command->timeout)),
        error);
}

static void read_session(struct rows *rows, struct session *session) {
    *session = (struct session){0};
    rows_copy_text(rows, session->id.text);
    rows_copy_text(rows, session->sandbox.text);
    rows_copy_text(rows, session->process.text);
    session->started = rows_integer(rows);
    rows_copy_text(rows, session->token_hash.text);
    session->token_expires_at = rows_integer(rows);
    session->created_at = rows_integer(rows);
    session->expires_at = rows_integer(rows);
    session->rewound = rows_integer(rows);
}

int store_get_session(struct store *store, const struct session_id *id, struct session *ret_session,
                      struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store, SELECT_SESSIONS " WHERE id = $1", VALUES(text_value(id->text)), &rows,
                       error)))
        return no_session(id, error);
    read_session(&rows, ret_session);
    return 0;
}

int store_find_session(struct store *store, const struct sandbox_id *sandbox,
                       const struct session_id *name, struct session *ret_session,
                       struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store,
                       SELECT_SESSIONS " WHERE (sandbox_id = $1 AND process_id = $2)"
                                       " OR (id = $2 AND sandbox_id = $1)",
                       VALUES(text_value(sandbox->text), text_value(name->text)), &rows, error)))
        return 0;
    read_session(&rows, ret_session);
    return 1;
}

int store_update_session_token(struct store *store, const struct session *session,
                               struct error *error) {
    return database_run(
        store,
        "UPDATE sessions SET token_hash = $1, token_expires_at = $2, expires_at = $3 WHERE id = $4",
        VALUES(text_value(session->token_hash.text), integer_value(session->token_expires_at),
               integer_value(session->expires_at), text_value(session->id.text)),
        error);
}

int store_get_command(struct store *store, const struct session_id *id, struct command *ret_command,
                      struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store,
                       "SELECT started, arguments, environment, directory, run_as, timeout"
                       " FROM sessions WHERE id = $1",
                       VALUES(text_value(id->text)), &rows, error)))
        return no_session(id, error);
    if (rows_integer(&rows))
        return 0;

    if (!database_decode_list(rows_text(&rows), &ret_command->arguments) ||
        !database_decode_list(rows_text(&rows), &ret_command->environment))
        return database_damaged(error, id->text);
    ret_command->directory = text_duplicate(rows_text(&rows));
    ret_command->user = text_duplicate(rows_text(&rows));
    ret_command->timeout = rows_integer(&rows);
    return 1;
}

int store_mark_session_started(struct store *store, const struct session_id *id,
                               struct error *error) {
    return database_run(store, MARK_STARTED " WHERE id = $1", VALUES(text_value(id->text)), error);
}

int store_rewind_sessions(struct store *store, const struct sandbox_id *id, struct error *error) {
    return database_run(store,
                        "UPDATE sessions SET rewound = 1 WHERE sandbox_id = $1 AND started = 1",
                        VALUES(text_value(id->text)), error);
}

int store_mark_session_in_step(struct store *store, const struct session_id *id, int64_t generation,
                               struct error *error) {
    return database_run(store,
                        "UPDATE sessions SET rewound = 0 WHERE id = $1 AND $2 ="
                        " (SELECT generation FROM sandboxes WHERE id = sessions.sandbox_id)",
                        VALUES(text_value(id->text), integer_value(generation)), error);
}

int store_abandon_sessions(struct store *store, const struct sandbox_id *id, struct error *error) {
    return database_run(store, MARK_STARTED " WHERE sandbox_id = $1 AND started = 0",
                        VALUES(text_value(id->text)), error);
}

int store_count_pending_sessions(struct store *store, const struct sandbox_id *id, int64_t since,
                                 struct error *error) {
    TRY(database_run(
        store,
        "DELETE FROM sessions WHERE sandbox_id = $1 AND started = 0 AND token_expires_at < $2",
        VALUES(text_value(id->text), integer_value(since)), error));
    return database_count(store,
                          "SELECT count(*) FROM sessions WHERE sandbox_id = $1 AND started = 0",
                          VALUES(text_value(id->text)), error);
}
