#include "store/database.h"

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
        "INSERT INTO sessions (id, sandbox_id, token_hash, started, token_expires_at, created_at,"
        " expires_at, arguments, environment, directory, run_as, timeout)"
        " VALUES ($1, $2, $3, 0, $4, $5, $6, $7, $8, $9, $10, $11)",
        VALUES(text_value(session->id.text), text_value(session->sandbox.text),
               text_value(session->token_hash.text), integer_value(session->token_expires_at),
               integer_value(session->created_at), integer_value(session->expires_at),
               text_value(arguments), text_value(environment), text_value(command->directory),
               text_value(command->user), integer_value(command->timeout)),
        error);
}

int store_get_session(struct store *store, const struct session_id *id, struct session *ret_session,
                      struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store,
                       "SELECT sandbox_id, token_hash, token_expires_at, created_at,"
                       " expires_at FROM sessions WHERE id = $1",
                       VALUES(text_value(id->text)), &rows, error)))
        return no_session(id, error);

    *ret_session = (struct session){.id = *id};
    rows_copy_text(&rows, ret_session->sandbox.text);
    rows_copy_text(&rows, ret_session->token_hash.text);
    ret_session->token_expires_at = rows_integer(&rows);
    ret_session->created_at = rows_integer(&rows);
    ret_session->expires_at = rows_integer(&rows);
    return 0;
}

int store_update_session_token(struct store *store, const struct session *session,
                               struct error *error) {
    return database_run(
        store, "UPDATE sessions SET token_hash = $1, token_expires_at = $2 WHERE id = $3",
        VALUES(text_value(session->token_hash.text), integer_value(session->token_expires_at),
               text_value(session->id.text)),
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
