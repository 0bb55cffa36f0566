/* Taking one stage's steps, in a builder of its own. */
#pragma once

#include "node/build/builder.h"
#include "node/build/cache.h"
#include "node/build/plan.h"

struct build {
    struct node *node;
    struct recipe_plan plan;
    struct cache cache;
    struct transcript transcript;
};

/* ---- origins.c ---- */

/* Boots the builder, and puts the stage's origin on its image disk: a template's own disk, or else
 * one that is held under the stage's image_key from then on. The work disk is left to the caller.
 */
int origin_load(struct build *build, const struct stage_plan *stage, struct builder *builder,
                struct error *error);

/* Opens a blob that a build was given, and checks it against its digest. */
int input_open(const struct node *node, const struct digest *blob, struct error *error);

/* ---- tasks.c ---- */

/* Logs that the stage's task with that index is next. */
void task_announce(struct build *build, const struct stage_plan *stage, size_t index,
                   bool is_cached);

/* Does the task's job, and caches the work disk. An export that it copies must be held. */
int task_run(struct build *build, struct builder *builder, const struct task *task,
             struct error *error);

/* Makes the export that the task copies, in the builder of the stage that it copies from. */
int task_export(struct build *build, struct builder *builder, const struct task *task,
                struct error *error);
