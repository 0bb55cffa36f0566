/* Sandboxes' exposures. They go with their sandbox. */
#pragma once

#include "model/exposure.h"
#include "store/store.h"

/* Returns 0, with the sandbox's default, if there is no record of it. */
int store_get_exposure(struct store *store, const struct sandbox_id *id, uint16_t port,
                       struct exposure *ret_exposure, struct error *error);

/* By port. */
int store_list_exposures(struct store *store, const struct sandbox_id *id,
                         struct exposure_list *ret_list, struct error *error);

int store_put_exposure(struct store *store, const struct sandbox_id *id,
                       const struct exposure *exposure, struct error *error);
