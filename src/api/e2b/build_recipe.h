/* The steps and the start command of one of E2B's builds, as a recipe.
 *
 * Each step of the recipe is labelled for the client's step that it came from, so a failure's
 * message says which that was. Those that prepare the origin are labelled as the origin is. */
#pragma once

#include "base/crypto.h"
#include "model/place.h"
#include "model/resources.h"

/* What a recipe needs besides the request's body. All of it is borrowed. */
struct e2b_basis {
    json_t *origin;   /* as in a recipe */
    const char *user; /* whom the template or the snapshot runs as; NULL for an image */
    struct resources size;

    /* Gives the blob that was uploaded for a COPY's hash. */
    int (*find_files)(void *context, const char *hash, struct digest *ret_blob,
                      struct error *error);
    void *context;
};

/* Reads `steps`, `startCmd` and `readyCmd`. The values' limits are for the recipe's reader to
 * check.
 */
int e2b_recipe_make(json_t *body, const struct e2b_basis *basis, json_t **ret_recipe,
                    struct error *error);

/* "base", "finalize" or a step's number from 1, allocated; NULL if the failure is not one part's.
 */
char *e2b_failed_step(const struct error *failure);
