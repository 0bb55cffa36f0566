/* Who may call: management tokens and attach tokens. */
#include "base/file.h"
#include "base/text.h"
#include "control/internal.h"

#define TOKEN_FILE "token"

int control_authenticate(struct control *control, const char *token, struct error *error) {
    struct digest hash = digest_of_text(token);
    if (!token_has_shape(token, TOKEN_MANAGEMENT) ||
        !TRY(store_has_api_key(control->store, &hash, error)))
        return error_set(error, ERROR_UNAUTHORIZED, "the token is not a valid management token");
    return 0;
}

int control_provide_admin_token(struct control *control, int directory, struct error *error) {
    /* The file is only the operator's copy: the store's hash is what makes a token valid. */
    if (file_exists(directory, TOKEN_FILE) && TRY(store_count_api_keys(control->store, error)) > 0)
        return 0;

    /* Removing the file is how a token is revoked. It is written last, so a crash starts over. */
    struct token token = token_generate(TOKEN_MANAGEMENT);
    struct digest hash = digest_of_text(token.text);
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(file_remove_tree(directory, TOKEN_FILE, error));
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_remove_api_keys(control->store, error));
    TRY(store_add_api_key(control->store, &hash, error));
    TRY(transaction_commit(&transaction, error));

    AUTO_FREE char *line = text_format("%s\n", token.text);
    TRY(file_replace(directory, TOKEN_FILE, line, strlen(line), 0600, FILE_DURABLE, error));
    return 1;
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
    if (clock_wall() >= MIN(session.token_expires_at, session.expires_at))
        return error_set(error, ERROR_UNAUTHORIZED,
                         "the attach token has expired; to get another, repeat the request that "
                         "made the command, with the same Idempotency-Key");
    *ret_session = session;
    return 0;
}
