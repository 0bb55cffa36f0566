/* Who may call: management tokens and attach tokens. */
#include "control/internal.h"
#include "control/sessions.h"
#include "store/sessions.h"

int control_authenticate(struct control *control, const char *token, struct error *error) {
    struct digest hash = digest_of_text(token);
    if (!token_has_shape(token, TOKEN_MANAGEMENT) ||
        !TRY(store_has_api_key(control->store, &hash, error)))
        return error_set(error, ERROR_UNAUTHORIZED, "the token is not a valid management token%s",
                         token_has_shape(token, TOKEN_ATTACH)
                             ? "; an attach token is for the data plane's port"
                             : "");
    return 0;
}

int control_set_admin_token(struct control *control, const struct token *token,
                            struct error *error) {
    struct digest hash = digest_of_text(token->text);
    if (TRY(store_has_api_key(control->store, &hash, error)))
        return 0;

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_remove_api_keys(control->store, error));
    TRY(store_add_api_key(control->store, &hash, error));
    return transaction_commit(&transaction, error);
}

struct digest control_derive_token(const struct control *control, const char *purpose,
                                   const char *subject) {
    AUTO(key_clear) struct key key = key_derive(&control->token_key, purpose);
    return key_sign(&key, subject);
}

int control_authenticate_session(struct control *control, const struct session_id *id,
                                 const char *token, struct session *ret_session,
                                 struct error *error) {
    struct session session = {0};
    int result = store_get_session(control->store, id, &session, error);
    if (result < 0 && result != -ERROR_NOT_FOUND)
        return result;

    struct digest hash = digest_of_text(token);
    if (!digest_equal(&hash, &session.token_hash))
        return error_set(error, ERROR_UNAUTHORIZED, "the token is not this session's");
    if (session.state == SESSION_REVOKED)
        return error_set_detail(error, ERROR_UNAUTHORIZED, "reason", "revoked",
                                "session %s was revoked", id->text);
    if (clock_wall() >= MIN(session.token_expires_at, session.expires_at))
        return error_set(error, ERROR_UNAUTHORIZED,
                         "the attach token has expired; get another with POST "
                         "/v1/sandboxes/%s/sessions/%s:token",
                         session.sandbox.text, id->text);
    *ret_session = session;
    return 0;
}
