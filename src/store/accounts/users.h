/* Users. Whatever writes does so inside a transaction. */
#pragma once

#include "model/account.h"

struct store;

/* Adds it, or replaces the one with its id. */
int store_put_user(struct store *store, const struct user *user, struct error *error);

int store_get_user(struct store *store, const struct user_id *id, struct user *ret_user,
                   struct error *error);

/* Returns whether there is one. An address is unique in the installation, so this takes no notice
 * of scopes. */
int store_find_user(struct store *store, const char *email, struct user *ret_user,
                    struct error *error);

/* By address. */
typedef void user_visitor(void *context, const struct user *user);
int store_list_users(struct store *store, const struct organisation_id *organisation,
                     user_visitor *visit, void *context, struct error *error);

int store_count_users(struct store *store, const struct organisation_id *organisation,
                      struct error *error);

/* Its logins go with it. */
int store_remove_user(struct store *store, const struct user_id *id, struct error *error);
