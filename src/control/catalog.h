/* Templates' records, for the files of this folder. */
#pragma once

#include "control/internal.h"
#include "model/account.h"
#include "model/catalog.h"

/* ERROR_INVALID if it is no name, and ERROR_CONFLICT if it is the seed's. */
int catalog_check_changeable(const char *name, struct error *error);

/* ERROR_FORBIDDEN if a build of that name would be one of a shared template, and the caller is no
 * operator. */
int catalog_check_builder(struct control *control, const struct caller *caller, const char *name,
                          struct error *error);

/* Gives the release that a new sandbox is to run, and records that at once, so that it is not
 * collected while the sandbox is being made. */
int catalog_pin_release(struct control *control, struct sandbox *sandbox, struct error *error);

/* ---- Inside a transaction ---- */

/* Puts the idle policy of the template that `reference` names in *policy, if it has one. */
int catalog_inherit_idle(struct control *control, const char *reference, struct idle_policy *policy,
                         struct error *error);

/* Makes the template if there is none, and gives it `description` if it has none. The tags get
 * the release, the build and the size of `target`. */
int catalog_publish(struct control *control, const char *name, const char *description,
                    const struct tag_record *target, const struct text_list *tags,
                    struct error *error);
