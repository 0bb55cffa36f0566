#include "cli/template/plan.h"

#include <fnmatch.h>
#include <libgen.h>

#include "base/log.h"
#include "base/text.h"
#include "base/user_text.h"
#include "cli/client/bodies.h"
#include "cli/dockerfile/dockerfile.h"
#include "cli/template/local_files.h"
#include "cli/template/saved_image.h"
#include "cli/text/user_json.h"
#include "oci/reference.h"

#define IGNORE_FILE ".dockerignore"

/* The first that the context has is its Dockerfile. */
static const char *const usual_names[] = {"Dockerfile", "dockerfile", "Containerfile"};

/* A source to import that matches one of these is a path. */
static const char *const path_patterns[] = {"/*", ".*", "*/", "*.tar", "*.tar.*", "*.tgz"};

void plan_clear(struct plan *plan) {
    json_decref(TAKE_POINTER(plan->recipe));
    recipe_clear(&plan->checked);
    uploads_clear(&plan->uploads);
}

static json_t *member_or_new(json_t *object, const char *key, json_t *(*make)(void)) {
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

static void add_size(json_t *recipe, const char *key, json_int_t size) {
    if (size > 0)
        json_object_set_new(member_or_new(recipe, "build_config", json_object), key,
                            json_integer(size));
}

static void add_start_command(json_t *recipe, const struct settings *settings) {
    json_t *readiness = NULL;
    if (settings->ready_command)
        readiness = json_pack("{s:s, s:s}", "type", "exec", "command", settings->ready_command);

    /* clang-format off */
    json_t *app = json_pack("{s:s, s:s, s:o*, s:o*}",
        "name",                 "start",
        "command",              settings->start_command,
        "readiness",            readiness,
        "startup_timeout_secs", body_number(settings->ready_timeout));
    /* clang-format on */
    json_array_append_new(
        member_or_new(recipe, "steps", json_array),
        json_pack("{s:{s:i, s:[o]}}", "set_runtime", "schema_version", 1, "apps", app));
}

/* Adds what the flags say, and checks the whole. */
static int complete(struct plan *plan, const struct settings *settings, struct error *error) {
    add_size(plan->recipe, "vcpu", settings->vcpu);
    add_size(plan->recipe, "memory_bytes", settings->memory_mib * (json_int_t)MIB);
    add_size(plan->recipe, "disk_bytes", settings->disk_mib * (json_int_t)MIB);
    if (settings->start_command)
        add_start_command(plan->recipe, settings);

    if (local_files_check(plan->recipe, &plan->checked, error) < 0) {
        error->code = ERROR_INVALID;
        return -ERROR_INVALID;
    }

    for (size_t i = 0; i < plan->checked.stage_count; i++) {
        const struct recipe_stage *stage = &plan->checked.stages[i];
        if (stage->origin.kind == ORIGIN_IMAGE)
            TRY(error_wrap(
                image_reference_parse(stage->origin.reference, &(struct image_reference){0}, error),
                error, "%s", stage->place));
    }
    return 0;
}

/* "FILE.dockerignore" beside the Dockerfile or the recipe comes before the context's own. */
static int open_context(struct context *context, const char *folder, const char *file,
                        struct error *error) {
    context->root = TRY(directory_open(AT_FDCWD, folder, error));
    AUTO_FREE char *specific = text_format("%s" IGNORE_FILE, file);
    AUTO_FREE char *general = context_join(folder, IGNORE_FILE);
    const char *path = file_exists(AT_FDCWD, specific) ? specific : general;
    if (!file_exists(AT_FDCWD, path))
        return 0;

    AUTO_FREE char *text = NULL;
    TRY(user_text_read(path, &text, error));
    return error_wrap(ignore_parse(text, &context->ignore, error), error, "%s", path);
}

static int complete_with_files(struct plan *plan, const struct settings *settings,
                               const char *folder, const char *file, struct error *error) {
    AUTO(context_clear) struct context context = CONTEXT_NONE;
    TRY(error_wrap(complete(plan, settings, error), error, "%s", file));
    TRY(open_context(&context, folder, file, error));
    return error_wrap(
        local_files_pack(plan->recipe, &plan->checked, &context, &plan->uploads, error), error,
        "%s", file);
}

static int find_dockerfile(const char *folder, char **ret_path, struct error *error) {
    struct stat status;
    if (stat(folder, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_set(error, ERROR_INVALID,
                         "the context %s is not a folder; name a file with --file or --recipe",
                         folder);

    for (size_t i = 0; i < ARRAY_SIZE(usual_names); i++) {
        AUTO_FREE char *path = context_join(text_equal(folder, ".") ? "" : folder, usual_names[i]);
        if (file_exists(AT_FDCWD, path)) {
            *ret_path = TAKE_POINTER(path);
            return 0;
        }
    }
    return error_set(error, ERROR_INVALID, "there is no %s/Dockerfile; give --file or --recipe",
                     folder);
}

static int gather_arguments(const struct text_list *given, struct text_list *arguments,
                            struct error *error) {
    for (size_t i = 0; i < given->count; i++) {
        const char *item = given->items[i];
        if (strchr(item, '=')) {
            text_list_set_variable(arguments, item);
        } else if (getenv(item)) {
            AUTO_FREE char *entry = text_format("%s=%s", item, getenv(item));
            if (!utf8_is_valid(entry, strlen(entry)))
                return error_set(error, ERROR_INVALID, "the variable %s is not UTF-8", item);
            text_list_set_variable(arguments, entry);
        }
    }
    return 0;
}

int plan_dockerfile(struct plan *plan, const struct settings *settings, const char *folder,
                    struct error *error) {
    AUTO_FREE char *path = text_duplicate(settings->file);
    AUTO_FREE char *text = NULL;
    if (!path)
        TRY(find_dockerfile(folder ?: ".", &path, error));
    TRY(user_text_read(path, &text, error));

    AUTO(text_list_clear) struct text_list arguments = {0};
    AUTO(text_list_clear) struct text_list notes = {0};
    TRY(gather_arguments(&settings->build_arguments, &arguments, error));
    const struct dockerfile_options options = {path, settings->target, arguments};
    TRY(dockerfile_translate(text, &options, &plan->recipe, &notes, error));
    for (size_t i = 0; i < notes.count; i++)
        log_warning("%s", notes.items[i]);
    return complete_with_files(plan, settings, folder ?: ".", path, error);
}

int plan_recipe(struct plan *plan, const struct settings *settings, const char *folder,
                struct error *error) {
    AUTO_FREE char *copy = text_duplicate(settings->recipe);
    TRY(user_json_read(settings->recipe, &plan->recipe, error));
    return complete_with_files(plan, settings, folder ?: dirname(copy), settings->recipe, error);
}

int plan_snapshot(struct plan *plan, const struct settings *settings,
                  const struct snapshot_id *snapshot, struct error *error) {
    plan->recipe =
        json_pack("{s:{s:{s:s}}}", "origin", "from_snapshot", "snapshot_id", snapshot->text);
    return complete(plan, settings, error);
}

static int describe_pull(const char *source, json_t **ret_origin, struct error *error) {
    struct image_reference reference;
    struct stat status;
    AUTO_FREE char *index = context_join(source, "index.json");
    if (file_exists(AT_FDCWD, index) || (stat(source, &status) == 0 && !S_ISDIR(status.st_mode)))
        return error_set(error, ERROR_INVALID,
                         "\"%s\" could be a path or an image; write ./%s, or add a tag", source,
                         source);

    TRY(image_reference_parse(source, &reference, error));
    *ret_origin =
        json_pack("{s:{s:s}}", "from_image", "reference", image_reference_format(&reference).text);
    return 0;
}

int plan_import(struct plan *plan, const struct settings *settings, const char *source,
                struct error *error) {
    bool is_path = false;
    for (size_t i = 0; i < ARRAY_SIZE(path_patterns); i++)
        is_path = is_path || fnmatch(path_patterns[i], source, 0) == 0;
    if (settings->image && !is_path)
        return error_set(error, ERROR_INVALID, "--image goes only with a path, such as ./%s",
                         source);

    json_t *origin = NULL;
    TRY(is_path ? saved_image_read(source, settings->image, &plan->uploads, &origin, error)
                : describe_pull(source, &origin, error));
    plan->recipe = json_pack("{s:o}", "origin", origin);
    return complete(plan, settings, error);
}
