#include "base/text.h"
#include "model/words.h"
#include "node/build/stage.h"

void task_announce(struct build *build, const struct stage_plan *stage, size_t index,
                   bool is_cached) {
    const struct task *task = stage->tasks[index];
    AUTO_FREE char *description = task_describe(task);
    transcript_note(&build->transcript, "[%zu/%zu] %s: %s%s", index + 1, stage->task_count,
                    task->step->place, task->step->display_name ?: description,
                    is_cached && task->has_job ? " (cached)" : "");
}

/* Puts the step and the end of its output around the error. */
static int blame(const struct build *build, const struct task *task, const struct error *cause,
                 struct error *error) {
    const char *tail = build->transcript.tail;
    bool was_full = strstr(tail, strerror(ENOSPC)) && !strstr(cause->message, BUILD_DISK_ADVICE);
    AUTO_FREE char *description = task_describe(task);
    error_fill(error, cause->code, 0, "%s (%s) failed: %s%s%s%s", task->step->place, description,
               was_full ? BUILD_DISK_ADVICE ": " : "", cause->message,
               *tail ? "; its output ends: " : "", tail);

    for (size_t i = 0; i < cause->detail_count; i++)
        error_add_detail(error, cause->details[i].key, cause->details[i].value);
    error_add_detail(error, "step", task->step->place);
    return -(int)cause->code;
}

static int run_command(struct builder *builder, const struct task *task, struct error *error) {
    AUTO(text_list_clear) struct text_list environment = {0};
    text_list_add_all(&environment, (const char *const *)task->environment.items,
                      task->environment.count);
    for (size_t i = 0; i < task->step->secrets.count; i++) {
        const char *name = task->step->secrets.items[i];
        text_list_add_format(&environment, "%s=%s", name,
                             variable_find(builder->request->secrets, name));
    }

    struct wire_build job = task_job(task);
    job.environment = wire_texts_of(&environment);
    if (builder->is_inspected)
        job.certificate = authority_identity(builder->node->authority)->certificate;
    return builder_run(builder, &job, (struct job_data){0}, error);
}

static int run_job(const struct build *build, struct builder *builder, const struct task *task,
                   struct error *error) {
    if (task->action == BUILD_RUN)
        return run_command(builder, task, error);

    struct wire_build job = task_job(task);
    enum copy_source source = task->step->copy.source;
    if (task->action != BUILD_COPY || source == COPY_INLINE)
        return builder_run(builder, &job,
                           (struct job_data){.bytes = {task->bytes.data, task->bytes.length}},
                           error);

    AUTO_CLOSE int input =
        TRY(source == COPY_STAGE ? file_open(build->cache.held, task->input.text, O_RDONLY, error)
                                 : input_open(build->node, &task->input, error));
    return builder_run(builder, &job, (struct job_data){.input = &input}, error);
}

int task_run(struct build *build, struct builder *builder, const struct task *task,
             struct error *error) {
    struct error cause;
    *build->transcript.tail = '\0';
    if (run_job(build, builder, task, &cause) < 0)
        return blame(build, task, &cause, error);

    AUTO_CLOSE int disk = TRY(cache_create(&build->cache, &task->key, error));
    TRY(builder_save_work(builder, disk, error));
    TRY(cache_share(&build->cache, &task->key, error));
    if (!task->ends_stage)
        cache_release(&build->cache, &task->key);
    return 0;
}

int task_export(struct build *build, struct builder *builder, const struct task *task,
                struct error *error) {
    AUTO_CLOSE int archive = TRY(cache_create(&build->cache, &task->input, error));
    struct wire_build job = {BUILD_EXPORT, .arguments = wire_texts_of(&task->paths)};
    struct job_data data = {.output = &archive, .output_max = build->plan.resources.disk_mib * MIB};

    struct error cause;
    *build->transcript.tail = '\0';
    if (builder_run(builder, &job, data, &cause) < 0)
        return blame(build, task, &cause, error);
    return cache_share(&build->cache, &task->input, error);
}
