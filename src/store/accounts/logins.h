/* Login tokens, attempts to get one, and whose a token is. None of these takes notice of scopes,
 * and whatever writes does so inside a transaction. */
#pragma once

#include "model/account.h"

struct store;

/* Returns whether the hash is that of the admin token, a key or a login. A revoked key and an
 * expired login are found too, and `ends_at` tells. */
int store_find_caller(struct store *store, const struct digest *hash, struct caller *ret_caller,
                      struct error *error);

/* Also removes everyone's expired logins, and this user's oldest past LOGINS_MAX. */
int store_add_login(struct store *store, const struct user_id *user, const struct digest *hash,
                    int64_t expires_at, struct error *error);

int store_remove_login(struct store *store, const struct digest *hash, struct error *error);
int store_remove_other_logins(struct store *store, const struct user_id *user,
                              const struct digest *kept, struct error *error);

/* When the attempts that count against `subject` will all be forgotten; 0 if there are none. */
int store_get_login_attempts(struct store *store, const struct digest *subject,
                             int64_t *ret_forgotten_at, struct error *error);

/* Also removes those of any subject whose time has come, so a time of 0 forgets them now. */
int store_set_login_attempts(struct store *store, const struct digest *subject,
                             int64_t forgotten_at, struct error *error);
