/* Making sessions, and issuing their attach tokens. */
#include "control/internal.h"
#include "control/sessions.h"
#include "store/sessions.h"

#define TOKEN_LIFETIME (5 * MINUTE)
#define SESSION_LIFETIME DAY

/* Commands that nobody has attached to: how many a sandbox may have, and how long each outlives its
 * token. */
#define PENDING_MAX 1024
#define PENDING_GRACE HOUR

/* Of a sandbox's sessions that have no process. */
#define STANDING_MAX 1024

static void issue_token(struct session *session, struct token *ret_token) {
    *ret_token = token_generate(TOKEN_ATTACH);
    session->token_hash = digest_of_text(ret_token->text);
    session->token_expires_at = MIN(clock_wall() + TOKEN_LIFETIME, session->expires_at);
}

static int replace_token(struct control *control, struct session *session, struct token *ret_token,
                         struct error *error) {
    if (session->state == SESSION_REVOKED)
        return error_set_detail(error, ERROR_CONFLICT, "reason", "session_ended",
                                "session %s was revoked", session->id.text);

    session->updated_at = clock_wall();
    issue_token(session, ret_token);
    return store_update_session_token(control->store, session, error);
}

static struct session session_new(const struct sandbox_id *sandbox, enum session_kind kind) {
    struct session session = {.id = session_id_generate(kind), .kind = kind, .sandbox = *sandbox};
    session.process = session.id;
    session.created_at = session.updated_at = clock_wall();
    session.expires_at = session.created_at + SESSION_LIFETIME;
    return session;
}

static int check_room(struct store *store, const struct session *session, struct error *error) {
    const struct sandbox_id *id = &session->sandbox;
    if (!session_kind_has_process(session->kind)) {
        if (TRY(store_count_standing_sessions(store, id, error)) >= STANDING_MAX)
            return error_set(error, ERROR_BUSY,
                             "sandbox %s has %d sessions for ports and file watches; revoke some",
                             id->text, STANDING_MAX);
    } else if (TRY(store_count_pending_commands(store, id, clock_wall() - PENDING_GRACE, error)) >=
               PENDING_MAX) {
        return error_set(error, ERROR_BUSY,
                         "sandbox %s has %d commands that were never attached to", id->text,
                         PENDING_MAX);
    }
    return 0;
}

/* Returns what use_begin() does. */
static int add_session(struct control *control, struct session *session,
                       const struct command *command, struct token *ret_token,
                       struct error *error) {
    enum idle_clock use = command ? IDLE_SINCE_COMMAND : IDLE_SINCE_ACCESS;
    int wakes = TRY(use_begin(control, &session->sandbox, use, error));
    TRY(check_room(control->store, session, error));

    issue_token(session, ret_token);
    TRY(command ? audit_command(control->audit, session, command, error)
                : audit_session(control->audit, session, "open_session", error));
    TRY(store_add_session(control->store, session, command, error));
    return wakes;
}

/* On a replay, `session` becomes the earlier one. */
static int create(struct control *control, struct session *session, const struct command *command,
                  const struct claim *claim, struct token *ret_token, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin_on(control->store, STORE_DURABLE, session->sandbox.text, &transaction,
                             error));
    TRY(transaction_lock(control->store, claim->key.text, error));

    struct session_id earlier;
    int wakes = 0;
    if (TRY(claim_look_up(control, claim, earlier.text, error))) {
        TRY(store_get_session(control->store, &earlier, session, error));
        TRY(replace_token(control, session, ret_token, error));
    } else {
        wakes = TRY(add_session(control, session, command, ret_token, error));
        TRY(claim_record(control, claim, session->id.text, error));
    }
    TRY(transaction_commit(&transaction, error));

    if (wakes)
        queue_notify(control, &session->sandbox);
    session_bring_up_to_date(control, session);
    return 0;
}

int control_create_session(struct control *control, const struct sandbox_id *id,
                           enum session_kind kind, const struct session_target *target,
                           const struct idempotency *idempotency, struct session *ret_session,
                           struct token *ret_token, struct error *error) {
    struct fingerprint fingerprint = {0};
    fingerprint_add(&fingerprint, id->text);
    fingerprint_add_number(&fingerprint, target->port);
    fingerprint_add(&fingerprint, session_protocol_name(target->protocol));
    fingerprint_add(&fingerprint, target->path);
    fingerprint_add_number(&fingerprint, target->recursive);
    struct claim claim = claim_for(idempotency, &fingerprint);

    *ret_session = session_new(id, kind);
    ret_session->target = *target;
    return create(control, ret_session, NULL, &claim, ret_token, error);
}

int control_create_command(struct control *control, const struct sandbox_id *id,
                           enum session_kind kind, const struct command *command,
                           const struct idempotency *idempotency, struct session *ret_session,
                           struct token *ret_token, struct error *error) {
    TRY(command_check(command, error));

    struct fingerprint fingerprint = {0};
    fingerprint_add(&fingerprint, id->text);
    fingerprint_add_list(&fingerprint, &command->arguments);
    fingerprint_add_list(&fingerprint, &command->environment);
    fingerprint_add(&fingerprint, command->directory);
    fingerprint_add(&fingerprint, command->user);
    fingerprint_add_number(&fingerprint, command->timeout);
    if (command->takes_input) {
        fingerprint_add_number(&fingerprint, command->terminal.columns);
        fingerprint_add_number(&fingerprint, command->terminal.rows);
    }
    struct claim claim = claim_for(idempotency, &fingerprint);

    *ret_session = session_new(id, kind);
    ret_session->has_terminal = command->terminal.columns > 0;
    return create(control, ret_session, command, &claim, ret_token, error);
}

int session_add_started(struct control *control, const struct sandbox_id *id,
                        const struct command *command, struct session *ret_session,
                        struct error *error) {
    *ret_session = session_new(id, SESSION_PROCESS);
    ret_session->has_terminal = command->terminal.columns > 0;
    ret_session->started = true;
    ret_session->state = SESSION_OPEN;
    struct token given_to_nobody;
    issue_token(ret_session, &given_to_nobody);

    /* Nobody will start it from the store, so its arguments and variables stay out of that. */
    struct command outline = {.takes_input = command->takes_input, .terminal = command->terminal};
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin_on(control->store, STORE_DURABLE, id->text, &transaction, error));
    int wakes = TRY(use_begin(control, id, IDLE_SINCE_COMMAND, error));
    TRY(audit_command(control->audit, ret_session, command, error));
    TRY(store_add_session(control->store, ret_session, &outline, error));
    TRY(transaction_commit(&transaction, error));

    if (wakes)
        queue_notify(control, id);
    return 0;
}

/* Returns 0 if there is no such session, unless `inherited` says that it should be made. */
static int renew(struct control *control, const struct sandbox_id *id,
                 const struct session_id *name, bool inherited, struct session *ret_session,
                 struct token *ret_token, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin_on(control->store, STORE_DURABLE, id->text, &transaction, error));
    if (!TRY(store_find_session(control->store, id, name, ret_session, error))) {
        if (!inherited)
            return 0;
        *ret_session = session_new(id, session_id_kind(name));
        ret_session->process = *name;
        ret_session->started = true;
        ret_session->state = SESSION_OPEN;
        TRY(store_add_session(control->store, ret_session, NULL, error));
    }

    ret_session->expires_at = clock_wall() + SESSION_LIFETIME;
    TRY(replace_token(control, ret_session, ret_token, error));
    TRY(transaction_commit(&transaction, error));

    holds_update(control, ret_session);
    session_bring_up_to_date(control, ret_session);
    return 1;
}

int control_renew_session(struct control *control, const struct sandbox_id *id,
                          const struct session_id *session, struct session *ret_session,
                          struct token *ret_token, struct error *error) {
    if (TRY(renew(control, id, session, false, ret_session, ret_token, error)))
        return 0;
    if (!session_kind_has_process(session_id_kind(session)))
        return session_not_found(control, id, session, error);

    /* Only the guest knows which processes it was born with. */
    AUTO(call_close) struct call call = CALL_ON(-1);
    TRY(control_get_process(control, id, session->text, &call, error));
    TRY(renew(control, id, session, true, ret_session, ret_token, error));
    return 0;
}
