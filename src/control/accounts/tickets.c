/* Handing a caller's rights to a browser without handing it the caller's token.
 *
 * A ticket may be seen in a URL, so it works once and briefly, and is no bearer token. The login
 * that it buys is looked up as the caller's own token on each request, and so ends with that. */
#include "control/accounts/accounts.h"
#include "control/internal.h"
#include "store/accounts/delegations.h"

static int issue(struct control *control, enum delegation_kind kind, const struct digest *issuer,
                 int64_t expires_at, struct timed_token *ret_token, struct error *error) {
    *ret_token = (struct timed_token){token_generate(TOKEN_MANAGEMENT), expires_at};
    const struct delegation delegation = {kind, digest_of_text(ret_token->token.text), *issuer,
                                          expires_at};
    return store_add_delegation(control->store, &delegation, error);
}

int control_create_ticket(struct control *control, const struct caller *caller,
                          struct timed_token *ret_ticket, struct error *error) {
    if (*caller->delegate_hash.text)
        return error_set(error, ERROR_FORBIDDEN,
                         "a login that came from a ticket cannot ask for another");

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(login_begin(control, STORE_DURABLE, &transaction, error));
    TRY(issue(control, DELEGATION_TICKET, &caller->token_hash, clock_wall() + TICKET_LIFETIME,
              ret_ticket, error));
    return transaction_commit(&transaction, error);
}

static int find_ticket(struct control *control, const struct digest *hash,
                       struct delegation *ret_ticket, struct error *error) {
    if (!TRY(store_find_delegation(control->store, DELEGATION_TICKET, hash, ret_ticket, error)) ||
        ret_ticket->expires_at <= clock_wall())
        return error_set(error, ERROR_UNAUTHORIZED,
                         "the ticket has been used or has expired; run \"berth console\" again");
    return 0;
}

int control_redeem_ticket(struct control *control, const char *text, struct timed_token *ret_login,
                          struct error *error) {
    /* Anyone can try one, so only a real ticket gets as far as a transaction. */
    struct digest hash = digest_of_text(text);
    struct delegation ticket;
    struct caller issuer;
    TRY(find_ticket(control, &hash, &ticket, error));
    TRY(control_identify_issuer(control, &ticket.issuer_hash, &issuer, error));

    int64_t expires_at = clock_wall() + TICKET_LOGIN_LIFETIME;
    if (issuer.kind == CALLER_LOGIN)
        expires_at = MIN(expires_at, issuer.ends_at);

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(login_begin(control, STORE_DURABLE, &transaction, error));
    TRY(find_ticket(control, &hash, &ticket, error));
    TRY(store_remove_delegation(control->store, &hash, error));
    TRY(issue(control, DELEGATION_LOGIN, &ticket.issuer_hash, expires_at, ret_login, error));
    return transaction_commit(&transaction, error);
}
