/* Logging in.
 *
 * An attempt is counted in the store before the password is checked, so that attempts made at once,
 * or on several replicas, cannot pass the limit. A success forgets them. Addresses that no user has
 * are counted alike; each count follows a turn at hashing and soon lapses, which bounds them. */
#include "store/accounts/logins.h"

#include "base/text.h"
#include "control/accounts/accounts.h"
#include "control/accounts/passwords.h"
#include "control/internal.h"
#include "store/accounts/delegations.h"

int login_begin(struct control *control, enum store_durability durability,
                struct transaction *ret_transaction, struct error *error) {
    return transaction_begin_on(control->store, durability, "logins", ret_transaction, error);
}

/* Keyed, since people type passwords where the address belongs. */
static struct digest subject_of(struct control *control, const char *email, bool is_known) {
    return control_derive_token(control, is_known ? "own login attempts" : "login attempts", email);
}

int login_forget_attempts(struct control *control, const char *email, struct error *error) {
    struct digest known = subject_of(control, email, true);
    struct digest strangers = subject_of(control, email, false);
    TRY(store_set_login_attempts(control->store, &known, 0, error));
    return store_set_login_attempts(control->store, &strangers, 0, error);
}

/* Gives when they would all be forgotten, with one more. */
static int check_attempts(struct control *control, const struct digest *subject,
                          int64_t *ret_forgotten_at, struct error *error) {
    int64_t forgotten_at = 0;
    TRY(store_get_login_attempts(control->store, subject, &forgotten_at, error));

    int64_t now = clock_wall();
    *ret_forgotten_at = MAX(forgotten_at, now) + LOGIN_ATTEMPT_INTERVAL;
    int64_t wait = *ret_forgotten_at - now - LOGIN_ATTEMPTS_MAX * LOGIN_ATTEMPT_INTERVAL;
    if (wait <= 0)
        return 0;

    AUTO_FREE char *seconds = text_format("%d", (int)((wait + SECOND - 1) / SECOND));
    return error_set_detail(error, ERROR_BUSY, "retry_after", seconds,
                            "too many logins have failed for this address; try again in %s s",
                            seconds);
}

static int count_attempt(struct control *control, const struct digest *subject,
                         struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    int64_t forgotten_at = 0;
    TRY(login_begin(control, STORE_LAZY, &transaction, error));
    TRY(check_attempts(control, subject, &forgotten_at, error));
    TRY(store_set_login_attempts(control->store, subject, forgotten_at, error));
    return transaction_commit(&transaction, error);
}

/* Returns whether the password is the user's, who may be zeroed. */
static int attempt(struct control *control, const struct digest *subject, const struct user *user,
                   const char *password, struct error *error) {
    int64_t unwanted = 0;
    TRY(check_attempts(control, subject, &unwanted, error));

    AUTO(password_turn_end) struct password_turn turn = {0};
    TRY(password_turn_begin(&turn, error));
    TRY(count_attempt(control, subject, error));
    return password_verify(&user->password, password, error);
}

static int refuse(struct error *error) {
    return error_set(error, ERROR_UNAUTHORIZED, "the address or the password is wrong");
}

int control_log_in(struct control *control, const struct caller *caller, const char *email,
                   const char *password, struct login *ret_login, struct error *error) {
    struct user user = {0};
    bool found = TRY(store_find_user(control->store, email, &user, error));
    struct digest subject =
        subject_of(control, email, found && text_equal(caller->user.text, user.id.text));
    if (!TRY(attempt(control, &subject, &user, password, error)))
        return refuse(error);

    /* The user may have gone, or got another password, while this one was being checked. */
    AUTO(transaction_end) struct transaction transaction = {0};
    struct login login = {token_generate(TOKEN_MANAGEMENT),
                          .expires_at = clock_wall() + LOGIN_LIFETIME};
    TRY(login_begin(control, STORE_DURABLE, &transaction, error));
    if (!TRY(store_find_user(control->store, email, &login.user, error)) ||
        !text_equal(login.user.password.text, user.password.text))
        return refuse(error);

    struct digest hash = digest_of_text(login.token.text);
    TRY(store_add_login(control->store, &user.id, &hash, login.expires_at, error));
    TRY(store_set_login_attempts(control->store, &subject, 0, error));
    *ret_login = login;
    return transaction_commit(&transaction, error);
}

int control_log_out(struct control *control, const struct caller *caller, struct error *error) {
    bool is_delegate = *caller->delegate_hash.text;
    if (caller->kind != CALLER_LOGIN && !is_delegate)
        return error_set(error, ERROR_INVALID, "the token is not a login's; %s",
                         caller->kind == CALLER_API_KEY
                             ? "an API key ends when it is revoked"
                             : "the admin token ends when its file is changed");

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(login_begin(control, STORE_DURABLE, &transaction, error));
    TRY(is_delegate ? store_remove_delegation(control->store, &caller->delegate_hash, error)
                    : store_remove_login(control->store, &caller->token_hash, error));
    return transaction_commit(&transaction, error);
}

int control_change_password(struct control *control, const struct caller *caller,
                            const char *current, const char *password, struct error *error) {
    if (!*caller->user.text)
        return error_set(error, ERROR_INVALID, "the token is no user's, so it has no password");

    struct user user;
    TRY(store_get_user(control->store, &caller->user, &user, error));
    struct digest subject = subject_of(control, user.email, true);
    if (!TRY(attempt(control, &subject, &user, current, error)))
        return error_set(error, ERROR_FORBIDDEN, "the current password is wrong");

    const struct user_change change = {.password = password};
    return control_update_user(control, caller, &caller->user, &change, &user, error);
}
