#include "base/text.h"
#include "control/accounts/accounts.h"
#include "control/accounts/passwords.h"
#include "control/internal.h"
#include "store/accounts/logins.h"

int control_get_user(struct control *control, const struct user_id *id, struct user *ret_user,
                     struct error *error) {
    return store_get_user(control->store, id, ret_user, error);
}

int control_list_users(struct control *control, const struct organisation_id *organisation,
                       user_visitor *visit, void *context, struct error *error) {
    struct organisation found;
    TRY(store_get_organisation(control->store, organisation, &found, error));
    return store_list_users(control->store, organisation, visit, context, error);
}

static int hash_if_given(const char *password, struct password_hash *ret_hash,
                         struct error *error) {
    if (!password)
        return 0;

    AUTO(password_turn_end) struct password_turn turn = {0};
    TRY(password_turn_begin(&turn, error));
    return password_hash(password, ret_hash, error);
}

/* Inside a transaction. */
static int apply(struct control *control, const struct user_change *change,
                 const struct password_hash *hash, struct user *user, struct error *error) {
    if (*change->email && !text_equal(change->email, user->email)) {
        struct user other;
        if (TRY(store_find_user(control->store, change->email, &other, error)))
            return error_set(error, ERROR_CONFLICT, "a user has the address %s already",
                             change->email);
        text_copy(user->email, sizeof user->email, change->email);
    }
    if (*change->display_name)
        text_copy(user->display_name, sizeof user->display_name, change->display_name);
    if (change->sets_role)
        user->role = change->role;
    if (change->password) {
        user->password = *hash;
        TRY(login_forget_attempts(control, user->email, error));
    }

    user->updated_at = clock_wall();
    user->created_at = user->created_at ?: user->updated_at;
    return store_put_user(control->store, user, error);
}

int control_create_user(struct control *control, const struct organisation_id *organisation,
                        const struct user_change *values, struct user *ret_user,
                        struct error *error) {
    struct password_hash hash = {{0}};
    TRY(hash_if_given(values->password, &hash, error));

    AUTO(transaction_end) struct transaction transaction = {0};
    struct organisation found;
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(organisation_get_live(control, organisation, &found, error));
    if (TRY(store_count_users(control->store, organisation, error)) >= USERS_MAX)
        return error_set(error, ERROR_QUOTA, "organisation \"%s\" has %d users, which is the limit",
                         found.slug, USERS_MAX);

    *ret_user = (struct user){.id = user_id_generate(), .organisation = *organisation};
    TRY(apply(control, values, &hash, ret_user, error));
    return transaction_commit(&transaction, error);
}

int control_update_user(struct control *control, const struct caller *caller,
                        const struct user_id *id, const struct user_change *change,
                        struct user *ret_user, struct error *error) {
    struct password_hash hash = {{0}};
    TRY(hash_if_given(change->password, &hash, error));

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_get_user(control->store, id, ret_user, error));
    TRY(apply(control, change, &hash, ret_user, error));
    if (change->password)
        TRY(store_remove_other_logins(control->store, id, &caller->token_hash, error));
    return transaction_commit(&transaction, error);
}

int control_delete_user(struct control *control, const struct user_id *id, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    struct user user;
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_get_user(control->store, id, &user, error));
    TRY(store_revoke_keys_of_user(control->store, &user, error));
    TRY(store_remove_user(control->store, id, error));
    return transaction_commit(&transaction, error);
}
