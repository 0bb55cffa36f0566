/* Working back from the template: a stage is taken up after the last of its steps that is cached,
 * and another stage is built only if a remaining step copies from it what is not cached. */
#include "node/build.h"

#include "base/text.h"
#include "node/build/stage.h"

static void build_clear(struct build *build) {
    cache_close(&build->cache);
    transcript_clear(&build->transcript);
    recipe_plan_clear(&build->plan);
}
DEFINE_AUTO_VALUE(struct build, build_clear)

static bool copies_from_stage(const struct task *task) {
    return task->step->kind == STEP_COPY && task->step->copy.source == COPY_STAGE;
}

static bool has_jobs(const struct stage_plan *stage) {
    for (size_t i = 0; i < stage->task_count; i++)
        if (stage->tasks[i]->has_job)
            return true;
    return false;
}

static bool find_result(const struct build *build, bool is_forced, const struct digest *key) {
    return is_forced ? cache_holds(&build->cache, key) : cache_find(&build->cache, key);
}

static bool lacks_export(const struct build *build, const struct task *task) {
    return copies_from_stage(task) &&
           !find_result(build, build->plan.stages[task->step->copy.stage].is_forced, &task->input);
}

/* If it is not 0, the work disk of the last of them is held. */
static size_t count_cached_tasks(const struct build *build, const struct stage_plan *stage) {
    for (size_t count = stage->task_count; count > 0; count--) {
        const struct task *task = stage->tasks[count - 1];
        if (task->has_job && find_result(build, task->is_forced, &task->key))
            return count;
    }
    return 0;
}

static int provide_exports(struct build *build, size_t index, struct error *error);

/* Leaves the builder with the stage on its disks. */
/* NOLINTNEXTLINE(misc-no-recursion): each call is for an earlier stage */
static int take_steps(struct build *build, size_t index, struct builder *builder,
                      struct error *error) {
    const struct recipe *recipe = build->plan.request->recipe;
    const struct stage_plan *stage = &build->plan.stages[index];

    /* An earlier stage that is built here may also be this one's ancestor. */
    for (size_t i = count_cached_tasks(build, stage); i < stage->task_count; i++) {
        const struct task *task = stage->tasks[i];
        if (lacks_export(build, task))
            TRY(provide_exports(build, task->step->copy.stage, error));
    }
    size_t cached = count_cached_tasks(build, stage);

    const char *name = recipe->stages[index].name;
    if (recipe->stage_count > 1)
        transcript_note(&build->transcript, "stage %zu of %zu%s%s", index + 1, recipe->stage_count,
                        name ? ": " : "", name ?: "");

    *builder = (struct builder){build->node, build->plan.request, .transcript = &build->transcript};
    TRY(origin_load(build, stage, builder, error));
    AUTO_FREE char *work =
        cached > 0 ? cache_path(&build->cache, &stage->tasks[cached - 1]->key) : NULL;
    TRY(work ? builder_load(builder, &builder->work, work, error)
             : builder_empty_work(builder, build->plan.resources.disk_mib, error));

    for (size_t i = 0; i < stage->task_count; i++) {
        task_announce(build, stage, i, i < cached);
        if (i >= cached && stage->tasks[i]->has_job)
            TRY(task_run(build, builder, stage->tasks[i], error));
    }
    return 0;
}

/* Makes all that later stages copy from this one, so that it needs only one builder. */
/* NOLINTNEXTLINE(misc-no-recursion): each call is for an earlier stage */
static int provide_exports(struct build *build, size_t index, struct error *error) {
    AUTO(builder_end) struct builder builder = {0};
    TRY(take_steps(build, index, &builder, error));

    for (size_t later = index + 1; later < build->plan.request->recipe->stage_count; later++) {
        const struct stage_plan *stage = &build->plan.stages[later];
        for (size_t i = stage->inherited; i < stage->task_count; i++) {
            const struct task *task = stage->tasks[i];
            if (task->step->copy.stage == index && lacks_export(build, task))
                TRY(task_export(build, &builder, task, error));
        }
    }
    return 0;
}

/* Leaves the stage's files as one disk, which is held under `key`. */
static int make_disk(struct build *build, size_t index, const struct digest *key,
                     struct error *error) {
    AUTO(builder_end) struct builder builder = {0};
    TRY(take_steps(build, index, &builder, error));
    const struct stage_plan *stage = &build->plan.stages[index];
    if (!has_jobs(stage))
        return 0;

    transcript_note(&build->transcript, "writing the template's disk");
    AUTO_CLOSE int disk = TRY(cache_create(&build->cache, key, error));
    TRY(error_wrap(builder_run(&builder, &(struct wire_build){.action = BUILD_FLATTEN},
                               (struct job_data){0}, error),
                   error, "writing the template's disk"));

    /* A step may have removed the folder in which every command starts. */
    return builder_save_image(&builder, stage->config.directory, disk, error);
}

static int provide_root(struct build *build, size_t index, struct digest *ret_root,
                        struct error *error) {
    const struct stage_plan *stage = &build->plan.stages[index];
    bool changes_files = has_jobs(stage);
    AUTO_FREE char *what = text_format("disk with %s", stage->config.directory ?: "");
    struct digest disk = changes_files ? key_after(&stage->key, what) : stage->image_key;
    struct digest blob = key_after(&disk, "blob");

    bool is_origins = !changes_files && stage->first->origin.kind == ORIGIN_TEMPLATE;
    if (is_origins)
        *ret_root = stage->origin->root;
    bool is_forced = changes_files && stage->is_forced;
    bool is_known = is_origins || (!is_forced && cache_find_blob(&build->cache, &blob, ret_root));

    if (is_known || find_result(build, is_forced, &disk)) {
        for (size_t i = 0; i < stage->task_count; i++)
            task_announce(build, stage, i, true);
        if (!is_origins)
            transcript_note(&build->transcript, "the template's disk is cached");
    } else {
        TRY(make_disk(build, index, &disk, error));
    }

    if (is_known)
        return 0;
    TRY(cache_make_blob(&build->cache, &disk, ret_root, error));
    return cache_note_blob(&build->cache, &blob, ret_root, error);
}

int node_build(struct node *node, const struct build_request *request,
               struct build_result *ret_result, struct error *error) {
    AUTO(build_clear) struct build build = {node, .transcript.request = request};
    TRY(recipe_plan_make(request, &build.plan, error));
    TRY(cache_open(node, &request->owner, request->force, &build.cache, error));
    TRY(cache_trim(&build.cache, error));

    size_t last = request->recipe->stage_count - 1;
    TRY(provide_root(&build, last, &ret_result->root, error));
    image_config_copy(&ret_result->config, &build.plan.stages[last].config);
    return 0;
}
