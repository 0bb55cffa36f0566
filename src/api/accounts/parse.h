/* The bodies of the routes for accounts. Each refuses fields that it does not know. */
#pragma once

#include "control/accounts/accounts.h"
#include "model/place.h"

/* Changes the fields that the body has; null clears an optional one. One that has no id yet needs
 * its name and its slug. */
int account_parse_organisation(json_t *body, struct organisation *organisation,
                               struct error *error);

/* `change` starts zeroed, and borrows its password from the body. */
int account_parse_new_user(json_t *body, struct user_change *change, struct error *error);
int account_parse_user_change(json_t *body, struct user_change *change, struct error *error);
int account_parse_role(json_t *body, struct user_change *change, struct error *error);

/* Lends one that is fit to be set. */
int account_parse_password(const struct place *place, const char **ret_password,
                           struct error *error);

int account_parse_key(json_t *body, struct api_key *key, struct error *error);
