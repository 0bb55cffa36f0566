/* Recipes that name files on this machine. Such a copy step has `local_paths`, an array of sources
 * in the context, and is sent with an `archive_sha256` in its place. */
#pragma once

#include "cli/template/context.h"
#include "cli/template/uploads.h"
#include "model/recipe.h"

/* Checks the recipe as a server would, before any file is read. `ret_checked` needs clearing either
 * way, and its digests of local files mean nothing. */
int local_files_check(const json_t *recipe, struct recipe *ret_checked, struct error *error);

/* Makes the archives, and changes the steps. Those of a stage that is not needed are dropped, as is
 * a step whose wildcards match nothing. */
int local_files_pack(json_t *recipe, const struct recipe *checked, const struct context *context,
                     struct uploads *uploads, struct error *error);
