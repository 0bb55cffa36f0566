/* Sandboxes' network policies and egress profiles, for the files of this folder.
 *
 * A sandbox has a copy of its policy, whether that came from its request, its template, its
 * snapshot or its parent. The store is changed first, and a gateway is only ever told what the
 * store says. */
#pragma once

#include "control/internal.h"
#include "node/egress.h"

/* Sets the node's hooks. */
void egress_connect_node(struct control *control);

/* ---- Inside a transaction ---- */

/* For a sandbox whose record was just added: from its request, or from its parent. */
int egress_choose(struct control *control, const struct sandbox *sandbox, struct error *error);
int egress_inherit(struct control *control, const struct sandbox_id *child,
                   const struct sandbox_id *parent, struct error *error);

/* Checks and stores an update. If it asks for the template's policy, that is the one of now. */
int egress_accept_change(struct control *control, const struct operation *operation,
                         const struct sandbox_change *change, struct error *error);

/* Makes the sandbox hold just the credentials that it has, or is about to have, a use for. Returns
 * whether there are any. */
int egress_hold_credentials(struct control *control, const struct sandbox_id *id,
                            struct error *error);

/* ---- Outside any ---- */

/* The work of such an update. It returns once open connections obey the policy. */
int egress_replace_policy(struct control *control, const struct sandbox_id *id, const char *policy,
                          struct error *error);

/* What a gateway is to enforce for the one called `name`. `order` needs clearing either way. */
int egress_describe(struct control *control, const char *name, const char *text,
                    const char *profiles, struct egress_order *order, struct error *error);

/* Returns once no gateway can use the old value. */
int egress_credential_changed(struct control *control, const struct credential_id *id,
                              struct error *error);

/* ---- Either ---- */

/* For a policy that no sandbox has yet, which may be NULL: fails if this host has no network to
 * give, or if it names a credential that does not exist. */
int egress_check_policy(struct control *control, const char *text, struct error *error);

/* Whether the sandbox's gateway ends TLS: 1 or 0. */
int egress_is_inspected(struct control *control, const struct sandbox_id *id, struct error *error);
