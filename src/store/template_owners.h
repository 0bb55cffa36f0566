/* Whose templates, builds and uploads a thread works with. The rules of store.h apply.
 *
 * A name means the scope's own template. To those that only read, it otherwise means one that the
 * managing organisation has shared. Outside any scope, names are the managing organisation's, while
 * builds by id, and lists that are given no name, are everyone's. */
#pragma once

#include "store/scope.h"
#include "store/store.h"

/* The scope's organisation, or else the managing one. It lasts until the scope changes. */
const struct organisation_id *template_owner(void);
bool template_owner_is_tenant(void);

/* Inside a transaction: its templates, releases, tags, builds, logs, reservations and upload keys.
 */
int store_erase_templates(struct store *store, const struct organisation_id *organisation,
                          struct error *error);

/* Returns whether the organisation is still on record. */
int store_has_template_owner(struct store *store, const struct organisation_id *organisation,
                             struct error *error);
