#include "cli/template/local_files.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/template/pack.h"

#define PATHS_KEY "local_paths"
#define ARCHIVE_KEY "archive_sha256"

/* The last stage is the recipe itself. */
static json_t *steps_of(json_t *recipe, size_t stage) {
    return json_object_get(json_array_get(json_object_get(recipe, "stages"), stage) ?: recipe,
                           "steps");
}

static void name_archive(json_t *copy, const struct digest *digest) {
    json_object_del(copy, PATHS_KEY);
    json_object_set_new(copy, ARCHIVE_KEY, json_string(digest->text));
}

int local_files_check(const json_t *recipe, struct recipe *ret_checked, struct error *error) {
    const struct digest any = digest_of_text("");
    json_auto_t *trial = json_deep_copy(recipe);
    for (size_t stage = 0; stage <= json_array_size(json_object_get(trial, "stages")); stage++) {
        const json_t *steps = steps_of(trial, stage);
        for (size_t i = 0; i < json_array_size(steps); i++) {
            json_t *copy = json_object_get(json_array_get(steps, i), "copy");
            if (json_object_get(copy, PATHS_KEY) && !json_object_get(copy, ARCHIVE_KEY))
                name_archive(copy, &any);
        }
    }
    return recipe_from_json(trial, "recipe", ret_checked, error);
}

/* Returns whether anything is left to copy. */
static int pack_step(json_t *copy, const struct context *context, struct uploads *uploads,
                     struct error *error) {
    AUTO(text_list_clear) struct text_list sources = {0};
    if (!json_to_text_list(json_object_get(copy, PATHS_KEY), &sources) || sources.count == 0)
        return error_set(error, ERROR_INVALID,
                         PATHS_KEY " must be an array of one or more strings");

    AUTO(selection_clear) struct selection selection = {0};
    for (size_t i = 0; i < sources.count; i++)
        TRY(selection_add(&selection, context, sources.items[i], error));
    if (selection.source_count == 0)
        return false;

    /* Otherwise each would replace the one before. */
    const char *destination = remote_text(copy, "dest");
    if (selection.source_count > 1 && *basename(destination))
        json_object_set_new(copy, "dest", json_sprintf("%s/", destination));

    struct piece piece;
    TRY(pack_selection(context, &selection, uploads, &piece, error));
    AUTO_FREE char *label = text_format("%s%s", sources.items[0], sources.count > 1 ? " ..." : "");
    uploads_add(uploads, &piece, label);
    name_archive(copy, &piece.digest);
    return true;
}

static int pack_stage(json_t *steps, const struct recipe_stage *checked,
                      const struct context *context, struct uploads *uploads, struct error *error) {
    size_t kept = 0;
    for (size_t i = 0; i < checked->step_count; i++) {
        json_t *copy = json_object_get(json_array_get(steps, kept), "copy");
        if (!json_object_get(copy, PATHS_KEY) ||
            TRY(error_wrap(pack_step(copy, context, uploads, error), error, "%s",
                           checked->steps[i].place))) {
            kept++;
        } else {
            log_warning("%s: no file in the context matches, so nothing is copied",
                        checked->steps[i].place);
            json_array_remove(steps, kept);
        }
    }
    return 0;
}

int local_files_pack(json_t *recipe, const struct recipe *checked, const struct context *context,
                     struct uploads *uploads, struct error *error) {
    for (size_t i = 0; i < checked->stage_count; i++) {
        if (recipe_needs_stage(checked, i))
            TRY(pack_stage(steps_of(recipe, i), &checked->stages[i], context, uploads, error));
        else
            json_array_clear(steps_of(recipe, i));
    }
    return 0;
}
