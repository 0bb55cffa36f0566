/* Keeping the node's pools in step with the store, for the files of this folder. */
#pragma once

#include "control/internal.h"

/* ---- Outside any transaction ---- */

/* Gives the first orders. Call once the node is prepared. */
int pool_orders_give(struct control *control, struct error *error);

/* Call after a commit that changed a tag or a release. It logs what it cannot do. */
void pool_orders_renew(struct control *control);

/* ---- Inside a transaction ---- */

/* ERROR_CONFLICT if an enabled rule names the template; or with a `digest`, pins that release. */
int pool_orders_require_none(struct control *control, const char *template,
                             const struct digest *digest, struct error *error);

/* Returns how many of the template's newest releases its policies cover. */
int pool_orders_count_retained(struct control *control, const char *template, struct error *error);
