#include "base/text.h"
#include "control/accounts/accounts.h"
#include "control/internal.h"

static int check_user(struct control *control, const struct api_key *key, struct error *error) {
    struct user user = {0};
    int result = store_get_user(control->store, &key->user, &user, error);
    if (result < 0 && result != -ERROR_NOT_FOUND)
        return result;
    if (!text_equal(user.organisation.text, key->organisation.text))
        return error_set(error, ERROR_NOT_FOUND, "the organisation has no user %s", key->user.text);
    return 0;
}

static int name_creator(struct control *control, const struct caller *caller, struct api_key *key,
                        struct error *error) {
    struct user user;
    TRY(store_get_user(control->store, &caller->user, &user, error));
    key->created_by = user.id;
    text_copy(key->created_by_email, sizeof key->created_by_email, user.email);
    return 0;
}

int control_create_api_key(struct control *control, const struct caller *caller,
                           struct api_key *key, struct token *ret_secret, struct error *error) {
    key->surfaces = key->surfaces ?: caller->surfaces;
    if (key->surfaces & ~caller->surfaces)
        return error_set(error, ERROR_FORBIDDEN,
                         "allowed_surfaces has one that the caller's own key lacks");

    AUTO(transaction_end) struct transaction transaction = {0};
    struct organisation organisation;
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(organisation_get_live(control, &key->organisation, &organisation, error));
    if (*key->user.text)
        TRY(check_user(control, key, error));
    if (*caller->user.text)
        TRY(name_creator(control, caller, key, error));
    if (TRY(store_count_organisation_keys(control->store, &key->organisation, error)) >=
        API_KEYS_MAX)
        return error_set(error, ERROR_QUOTA,
                         "organisation \"%s\" has %d API keys, which is the limit; revoke one",
                         organisation.slug, API_KEYS_MAX);

    key->id = key_id_generate();
    key->created_at = clock_wall();
    *ret_secret = token_generate(TOKEN_MANAGEMENT);
    struct digest hash = digest_of_text(ret_secret->text);
    TRY(store_add_organisation_key(control->store, key, &hash, error));
    return transaction_commit(&transaction, error);
}

int control_list_api_keys(struct control *control, const struct organisation_id *organisation,
                          api_key_visitor *visit, void *context, struct error *error) {
    struct organisation found;
    TRY(store_get_organisation(control->store, organisation, &found, error));
    return store_list_organisation_keys(control->store, organisation, visit, context, error);
}

int control_revoke_api_key(struct control *control, const struct organisation_id *organisation,
                           const struct key_id *id, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_revoke_organisation_key(control->store, organisation, id, error));
    return transaction_commit(&transaction, error);
}
