/* Who may call, and the organisations, users and keys that say so.
 *
 * The API decides which callers reach each of these, and the thread's scope what they find. What is
 * added comes with its fields checked, and gets its id and its times here. */
#pragma once

#include "model/token.h"
#include "store/accounts/api_keys.h"
#include "store/accounts/organisations.h"
#include "store/accounts/users.h"
#include "store/store.h"

struct control;

/* ---- ../access.c ---- */

/* ERROR_UNAUTHORIZED unless it is the admin token, or a key or a login that has not ended. */
int control_identify(struct control *control, const char *token, struct caller *ret_caller,
                     struct error *error);

/* For this folder: the same for the token that asked for a ticket, by its hash. */
int control_identify_issuer(struct control *control, const struct digest *hash,
                            struct caller *ret_caller, struct error *error);

/* Keeps a key's last_used_at right to within a minute, as far as the store allows. */
void control_note_use(struct control *control, const struct caller *caller);

/* ---- organisations.c ---- */

int control_create_organisation(struct control *control, struct organisation *organisation,
                                struct error *error);
int control_get_organisation(struct control *control, const struct organisation_id *id,
                             struct organisation *ret_organisation, struct error *error);
int control_list_organisations(struct control *control, const char *slug,
                               organisation_visitor *visit, void *context, struct error *error);

/* `edit` changes the record as it stands, while nobody else can. */
typedef int organisation_editor(void *context, struct organisation *organisation,
                                struct error *error);
int control_update_organisation(struct control *control, const struct organisation_id *id,
                                organisation_editor *edit, void *context,
                                struct organisation *ret_organisation, struct error *error);

/* Its users, logins and keys are gone on return; housekeeping erases the rest. */
int control_delete_organisation(struct control *control, const struct organisation_id *id,
                                struct organisation *ret_organisation, struct error *error);

/* For this folder: as store_get_organisation(), but ERROR_CONFLICT if it is being deleted. */
int organisation_get_live(struct control *control, const struct organisation_id *id,
                          struct organisation *ret_organisation, struct error *error);

/* ---- users.c ---- */

/* What is empty, NULL or false is left as it is. */
struct user_change {
    char email[EMAIL_SIZE];
    char display_name[ACCOUNT_NAME_SIZE];
    bool sets_role;
    enum role role;
    const char *password;
};

int control_create_user(struct control *control, const struct organisation_id *organisation,
                        const struct user_change *values, struct user *ret_user,
                        struct error *error);
int control_get_user(struct control *control, const struct user_id *id, struct user *ret_user,
                     struct error *error);
int control_list_users(struct control *control, const struct organisation_id *organisation,
                       user_visitor *visit, void *context, struct error *error);

/* A new password ends the user's logins, but for the caller's own. */
int control_update_user(struct control *control, const struct caller *caller,
                        const struct user_id *id, const struct user_change *change,
                        struct user *ret_user, struct error *error);

/* Ends its logins and revokes its keys. */
int control_delete_user(struct control *control, const struct user_id *id, struct error *error);

/* ---- api_keys.c ---- */

/* The key comes with its organisation, its name, and perhaps a user and surfaces. It cannot have a
 * surface that the caller lacks, and with none given it has the caller's. */
int control_create_api_key(struct control *control, const struct caller *caller,
                           struct api_key *key, struct token *ret_secret, struct error *error);
int control_list_api_keys(struct control *control, const struct organisation_id *organisation,
                          api_key_visitor *visit, void *context, struct error *error);
int control_revoke_api_key(struct control *control, const struct organisation_id *organisation,
                           const struct key_id *id, struct error *error);

/* ---- logins.c ---- */

#define LOGIN_ATTEMPTS_MAX 10
#define LOGIN_ATTEMPT_INTERVAL (30 * SECOND) /* after which one failure is forgotten */

struct login {
    struct token token;
    int64_t expires_at;
    struct user user;
};

/* ERROR_UNAUTHORIZED, after the same work, whether the address or the password is wrong. ERROR_BUSY
 * after too many failures for the address. A `caller` who is that user already has a count apart,
 * which strangers cannot use up. */
int control_log_in(struct control *control, const struct caller *caller, const char *email,
                   const char *password, struct login *ret_login, struct error *error);

int control_log_out(struct control *control, const struct caller *caller, struct error *error);

/* Of the caller's own user. A wrong `current` counts as a failed login, and is ERROR_FORBIDDEN. */
int control_change_password(struct control *control, const struct caller *caller,
                            const char *current, const char *password, struct error *error);

/* For this folder, inside a transaction. */
int login_forget_attempts(struct control *control, const char *email, struct error *error);

/* For this folder. Strangers can cause these transactions, so they hold up only each other. */
int login_begin(struct control *control, enum store_durability durability,
                struct transaction *ret_transaction, struct error *error);

/* ---- tickets.c ---- */

struct timed_token {
    struct token token;
    int64_t expires_at;
};

/* ERROR_FORBIDDEN for a login that itself came from a ticket, which could else go on for ever. */
int control_create_ticket(struct control *control, const struct caller *caller,
                          struct timed_token *ret_ticket, struct error *error);

/* Uses the ticket up. ERROR_UNAUTHORIZED if it, or the token that asked for it, has ended. */
int control_redeem_ticket(struct control *control, const char *text, struct timed_token *ret_login,
                          struct error *error);
