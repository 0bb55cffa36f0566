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

static int add_session(struct control *control, const struct sandbox_id *id,
                       const struct command *command, struct session *ret_session,
                       struct token *ret_token, struct error *error) {
    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    TRY(store_get_sandbox(control->store, id, &sandbox, error));
    if (!sandbox_state_leads_to_running(sandbox.state))
        return sandbox_not_running(&sandbox, error);

    int64_t now = clock_wall();
    if (TRY(store_count_pending_sessions(control->store, id, now - PENDING_GRACE, error)) >=
        PENDING_MAX)
        return error_set(error, ERROR_BUSY,
                         "sandbox %s has %d commands that were never attached to", id->text,
                         PENDING_MAX);

    *ret_session = (struct session){
        .id = session_id_generate(),
        .sandbox = *id,
        .created_at = now,
        .expires_at = now + SESSION_LIFETIME,
    };
    issue_token(ret_session, ret_token);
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
    if (TRY(claim_look_up(control, &claim, earlier.text, error))) {
        TRY(store_get_session(control->store, &earlier, ret_session, error));
        issue_token(ret_session, ret_token);
        TRY(store_update_session_token(control->store, ret_session, error));
    } else {
        TRY(add_session(control, id, command, ret_session, ret_token, error));
        TRY(claim_record(control, &claim, ret_session->id.text, error));
    }
    return transaction_commit(&transaction, error);
}
