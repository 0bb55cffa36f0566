#include "model/recipe.h"

static void copy_clear(struct recipe_copy *copy) {
    buffer_clear(&copy->bytes);
    text_list_clear(&copy->paths);
    free(copy->name);
    free(copy->within);
    free(copy->destination);
    free(copy->owner);
    free(copy->mode);
}

static void step_clear(struct recipe_step *step) {
    free(step->place);
    free(step->display_name);
    free(step->text);
    free(step->user);
    free(step->value);
    free(step->fallback);
    text_list_clear(&step->secrets);
    text_list_clear(&step->items);
    text_list_clear(&step->options);
    copy_clear(&step->copy);
    if (step->apps)
        image_apps_clear(step->apps);
    free(step->apps);
}

static void stage_clear(struct recipe_stage *stage) {
    for (size_t i = 0; i < stage->step_count; i++)
        step_clear(&stage->steps[i]);
    free(stage->steps);
    free(stage->name);
    free(stage->place);
    free(stage->origin.reference);
    free(stage->origin.layers);
}

void recipe_clear(struct recipe *recipe) {
    for (size_t i = 0; i < recipe->stage_count; i++)
        stage_clear(&recipe->stages[i]);
    free(recipe->stages);
    free(recipe->description);
    *recipe = (struct recipe){0};
}

static bool copies(const struct recipe_step *step, enum copy_source source) {
    return step->kind == STEP_COPY && step->copy.source == source;
}

bool recipe_needs_stage(const struct recipe *recipe, size_t stage) {
    bool needed[RECIPE_STAGES_MAX] = {0};
    needed[recipe->stage_count - 1] = true;

    for (size_t i = recipe->stage_count - 1; i > stage; i--) {
        const struct recipe_stage *later = &recipe->stages[i];
        if (!needed[i])
            continue;
        if (later->origin.kind == ORIGIN_STAGE)
            needed[later->origin.stage] = true;
        for (size_t j = 0; j < later->step_count; j++)
            if (copies(&later->steps[j], COPY_STAGE))
                needed[later->steps[j].copy.stage] = true;
    }
    return needed[stage];
}

void recipe_list_blobs(const struct recipe *recipe, struct text_list *digests) {
    for (size_t i = 0; i < recipe->stage_count; i++) {
        const struct recipe_stage *stage = &recipe->stages[i];
        if (stage->origin.kind == ORIGIN_LAYERS)
            text_list_add(digests, stage->origin.configuration.text);
        for (size_t j = 0; j < stage->origin.layer_count; j++)
            text_list_add(digests, stage->origin.layers[j].text);

        for (size_t j = 0; j < stage->step_count; j++)
            if (copies(&stage->steps[j], COPY_BLOB) || copies(&stage->steps[j], COPY_ARCHIVE))
                text_list_add(digests, stage->steps[j].copy.blob.text);
    }
}
