/* The work of one build, from its plan to a release that nothing names yet. */
#pragma once

#include "control/build_log.h"
#include "model/organisation_id.h"
#include "model/recipe.h"
#include "model/release.h"
#include "node/build.h"

/* It owns its members. */
struct build_run {
    struct control *control;
    struct organisation_id organisation;
    char template[TEMPLATE_NAME_MAX + 1];
    struct resources size;
    struct build_plan plan;
    struct build_secrets secrets;
    struct build_log log;
    struct deadline deadline;
    int cancel_fd; /* the work ends soon after it becomes readable */

    /* What it gives. */
    struct recipe recipe;
    struct template_release release;
    uint64_t disk_bytes;
};

/* In its organisation's scope: resolves the origins, has the node build the disk, and makes the
 * base. Each step can be run again. No collection may run meanwhile, or until the release has been
 * published. */
int build_run_execute(struct build_run *run, struct error *error);

/* Also checks the names in its origins. `ret_recipe` needs clearing either way. */
int build_read_recipe(const struct build_plan *plan, struct recipe *ret_recipe,
                      struct error *error);

/* ---- build_origins.c ---- */

/* It owns its members. Zeroed, it can be cleared. */
struct resolved_origin {
    struct release_contents contents; /* with no root, unless it is a template */
    struct build_layer *layers;
    size_t layer_count;
    struct text_list shell; /* an image's SHELL */
};

/* Pulls an image, if that is what it is. */
int origin_resolve(struct build_run *run, const struct recipe_origin *origin,
                   struct resolved_origin *resolved, struct error *error);

void resolved_origin_clear(struct resolved_origin *resolved);
