/* The rules for warm pools. The rules of store.h apply. A rule goes with its template, and with the
 * release that it pins. Only the managing organisation has any. */
#pragma once

#include "model/pool_rule.h"
#include "store/store.h"

/* In order of precedence: pinned pools, other fixed pools, policies; and of each, oldest first.
 * `template` may be NULL. `rules` starts zeroed. */
int store_list_pool_rules(struct store *store, const char *template, struct pool_rules *rules,
                          struct error *error);

/* Adds it, or writes what may change in the rule with that id. */
int store_put_pool_rule(struct store *store, const struct pool_rule *rule, struct error *error);

int store_remove_pool_rule(struct store *store, const char *id, struct error *error);

/* Names a template of the managing organisation that has this release. Returns whether there is
 * any. */
int store_find_release_owner(struct store *store, const struct digest *digest,
                             char ret_name[TEMPLATE_NAME_MAX + 1], struct error *error);
