/* Organisations' API keys, of whose secrets only hashes are kept. Whatever writes does so inside a
 * transaction. */
#pragma once

#include "model/account.h"

struct store;

int store_add_organisation_key(struct store *store, const struct api_key *key,
                               const struct digest *hash, struct error *error);

/* Oldest first, with the revoked. */
typedef void api_key_visitor(void *context, const struct api_key *key);
int store_list_organisation_keys(struct store *store, const struct organisation_id *organisation,
                                 api_key_visitor *visit, void *context, struct error *error);

/* Those that are not revoked. */
int store_count_organisation_keys(struct store *store, const struct organisation_id *organisation,
                                  struct error *error);

/* One that was revoked already keeps its time. Both forget the oldest past REVOKED_KEYS_MAX. */
int store_revoke_organisation_key(struct store *store, const struct organisation_id *organisation,
                                  const struct key_id *id, struct error *error);
int store_revoke_keys_of_user(struct store *store, const struct user *user, struct error *error);

int store_set_key_used(struct store *store, const struct key_id *id, int64_t now,
                       struct error *error);
