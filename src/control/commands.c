/* Recording commands, and issuing their attach tokens. */
#include "control/internal.h"

#define TOKEN_LIFETIME (5 * MINUTE)
#define SESSION_LIFETIME DAY

/* Commands that nobody has attached to: how many a sandbox may have, and how long each outlives its
 * token. */
#define PENDING_MAX 1024
#define PENDING_GRACE HOUR

static void issue_token(struct session *session, struct token *ret_token) {
    *ret_token = token_generate(TOKEN_ATTACH);
    session->token_hash = digest_of_text(ret_token->text);
    session->token_expires_at = MIN(clock_wall() + TOKEN_LIFETIME, session->expires_at);
}

static struct session session_new(const struct sandbox_id *sandbox) {
    struct session session = {
        .id = session_id_generate(), .sandbox = *sandbox, .created_at = clock_wall()};
    session.process = session.id;
    session.expires_at = session.created_at + SESSION_LIFETIME;
    return session;
}

static int add_session(struct control *control, const struct sandbox_id *id,
                       const struct command *command, struct session *ret_session,
                       struct token *ret_token, struct error *error) {
    int64_t now = clock_wall();
    if (TRY(store_count_pending_sessions(control->store, id, now - PENDING_GRACE, error)) >=
        PENDING_MAX)
        return error_set(error, ERROR_BUSY,
                         "sandbox %s has %d commands that were never attached to", id->text,
                         PENDING_MAX);

    *ret_session = session_new(id);
    issue_token(ret_session, ret_token);
    TRY(audit_command(control->audit, ret_session, command, error));
    return store_add_session(control->store, ret_session, command, error);
}

int control_create_command(struct control *control, const struct sandbox_id *id,
                           const struct command *command, const struct idempotency *idempotency,
                           struct session *ret_session, struct token *ret_token,
                           struct error *error) {
    TRY(command_check(command, error));

    struct fingerprint fingerprint = {0};
    fingerprint_add(&fingerprint, id->text);
    fingerprint_add_list(&fingerprint, &command->arguments);
    fingerprint_add_list(&fingerprint, &command->environment);
    fingerprint_add(&fingerprint, command->directory);
    fingerprint_add(&fingerprint, command->user);
    fingerprint_add_number(&fingerprint, command->timeout);
    struct claim claim = claim_for(idempotency, &fingerprint);

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    struct session_id earlier;
    int wakes = 0;
    if (TRY(claim_look_up(control, &claim, earlier.text, error))) {
        TRY(store_get_session(control->store, &earlier, ret_session, error));
        issue_token(ret_session, ret_token);
        TRY(store_update_session_token(control->store, ret_session, error));
    } else {
        wakes = TRY(use_begin(control, id, IDLE_SINCE_COMMAND, error));
        TRY(add_session(control, id, command, ret_session, ret_token, error));
        TRY(claim_record(control, &claim, ret_session->id.text, error));
    }
    TRY(transaction_commit(&transaction, error));
    if (wakes)
        queue_notify(control, id);
    return 0;
}

/* Returns 0 if the process has no session, unless `exists` says that it should get one. */
static int renew(struct control *control, const struct sandbox_id *id,
                 const struct session_id *process, bool exists, struct session *ret_session,
                 struct token *ret_token, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    if (!TRY(store_find_session(control->store, id, process, ret_session, error))) {
        if (!exists)
            return 0;
        *ret_session = session_new(id);
        ret_session->process = *process;
        ret_session->started = true;
        TRY(store_add_session(control->store, ret_session, &(struct command){0}, error));
    }

    ret_session->expires_at = clock_wall() + SESSION_LIFETIME;
    issue_token(ret_session, ret_token);
    TRY(store_update_session_token(control->store, ret_session, error));
    TRY(transaction_commit(&transaction, error));
    return 1;
}

int control_renew_session(struct control *control, const struct sandbox_id *id,
                          const struct session_id *process, struct session *ret_session,
                          struct token *ret_token, struct error *error) {
    if (TRY(renew(control, id, process, false, ret_session, ret_token, error)))
        return 0;

    /* Only the guest knows which processes it was born with. */
    AUTO(call_close) struct call call = CALL_ON(-1);
    TRY(control_get_process(control, id, process->text, &call, error));
    TRY(renew(control, id, process, true, ret_session, ret_token, error));
    return 0;
}
