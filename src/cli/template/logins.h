/* The credentials with which a server may pull a recipe's images. It is given only those of the
 * registries that the recipe needs, and keeps them only in memory. */
#pragma once

#include "cli/settings.h"
#include "model/recipe.h"

/* Gives a build request's `registry_credentials`: --registry-user's, and for other registries what
 * `docker login` left in config.json. */
int logins_gather(const struct settings *settings, const struct recipe *recipe, json_t **ret_logins,
                  struct error *error);
