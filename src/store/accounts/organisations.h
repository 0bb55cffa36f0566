/* Organisations. Within a scope, the getter and the list see only the scope's own. Whatever writes
 * does so inside a transaction. */
#pragma once

#include "base/text_list.h"
#include "model/account.h"

struct store;

/* Whether this thread's scope, if it has one, is that organisation's. */
bool store_sees_organisation(const struct organisation_id *id);

/* Adds it, or replaces the one with its id. */
int store_put_organisation(struct store *store, const struct organisation *organisation,
                           struct error *error);

/* Also gives one that is being deleted. */
int store_get_organisation(struct store *store, const struct organisation_id *id,
                           struct organisation *ret_organisation, struct error *error);

/* By slug. With `slug`, which may be NULL, only the one that has it. Returns how many it visited;
 * `visit` may be NULL. */
typedef void organisation_visitor(void *context, const struct organisation *organisation);
int store_list_organisations(struct store *store, const char *slug, organisation_visitor *visit,
                             void *context, struct error *error);

int store_count_organisations(struct store *store, struct error *error);

/* The schema's step cannot tell the time: this dates the organisation and the user that it made. */
int store_date_first_accounts(struct store *store, int64_t now, struct error *error);

/* ---- Deletion; these take no notice of scopes ---- */

/* Marks it, and removes its users, their logins and its keys. */
int store_begin_deleting_organisation(struct store *store, const struct organisation_id *id,
                                      struct error *error);

/* Appends their ids. */
int store_list_deleting_organisations(struct store *store, struct text_list *ids,
                                      struct error *error);

/* Once all that it owned is gone. Does nothing to one that is not being deleted. */
int store_remove_organisation(struct store *store, const struct organisation_id *id,
                              struct error *error);
