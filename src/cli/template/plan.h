/* From what the user has to a recipe and its uploads. Nothing here talks to a server. */
#pragma once

#include "cli/settings.h"
#include "cli/template/uploads.h"
#include "model/recipe.h"

/* Zeroed, it is empty. */
struct plan {
    json_t *recipe;
    struct recipe checked; /* the same, as local_files_check() gives it */
    struct uploads uploads;
};

/* `folder` is the context, and may be NULL. */
int plan_dockerfile(struct plan *plan, const struct settings *settings, const char *folder,
                    struct error *error);
int plan_recipe(struct plan *plan, const struct settings *settings, const char *folder,
                struct error *error);

int plan_snapshot(struct plan *plan, const struct settings *settings,
                  const struct snapshot_id *snapshot, struct error *error);

/* `source` is an image in a registry, or the path of a saved one. */
int plan_import(struct plan *plan, const struct settings *settings, const char *source,
                struct error *error);

void plan_clear(struct plan *plan);
DEFINE_AUTO_VALUE(struct plan, plan_clear)
