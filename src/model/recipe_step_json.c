#include "base/memory.h"
#include "base/text.h"
#include "model/recipe_json.h"

#define COMMAND_LENGTH_MAX 131071 /* what Linux takes as one argument */
#define DISPLAY_NAME_MAX 1024
#define LABEL_MAX 64

/* The body of the step's one kind, and what to read it into. */
struct reading {
    struct place body;
    const struct recipe *recipe;
    struct recipe_step *step;
};

static int read_optional(const struct place *object, const char *key, size_t max, char **ret_text,
                         struct error *error) {
    struct place member = place_member(object, key);
    return place_optional_text(&member, max, ret_text, error);
}

static int read_flag(const struct place *object, const char *key, bool *ret_value,
                     struct error *error) {
    struct place member = place_member(object, key);
    return place_boolean(&member, ret_value, error);
}

/* It may be empty, or have several lines. */
static int read_any_text(const struct place *object, const char *key, char **ret_text,
                         struct error *error) {
    struct place member = place_member(object, key);
    const char *text = NULL;
    if (member.value)
        TRY(place_string(&member, &text, error));
    *ret_text = text_duplicate(text);
    return 0;
}

static int read_arguments(const struct reading *reading, struct error *error) {
    TRY(recipe_read_texts(&reading->body, "argv", 1, &reading->step->items, error));
    struct place arguments = place_member(&reading->body, "argv");
    if (!*reading->step->items.items[0])
        return place_invalid(error, &arguments, "must start with a program");
    return 0;
}

static int read_run(const struct reading *reading, struct error *error) {
    static const char *const forms[] = {[false] = "command", [true] = "argv"};
    const struct place *body = &reading->body;
    struct recipe_step *step = reading->step;
    bool has_arguments = TRY(recipe_read_kind(body, forms, ARRAY_SIZE(forms), KEYS("user"), error));
    TRY(read_optional(body, "user", IMAGE_USER_MAX, &step->user, error));
    if (has_arguments)
        return read_arguments(reading, error);

    struct place command = place_member(body, "command");
    TRY(read_any_text(body, "command", &step->text, error));
    if (!*step->text || strlen(step->text) > COMMAND_LENGTH_MAX)
        return place_invalid(error, &command, "must be 1 to %d bytes", COMMAND_LENGTH_MAX);
    return 0;
}

static int read_env(const struct reading *reading, struct error *error) {
    struct place variables = place_member(&reading->body, "vars");
    TRY(place_object(&reading->body, KEYS("vars"), error));
    return image_variables_from_json(&variables, &reading->step->items, error);
}

static int read_arg(const struct reading *reading, struct error *error) {
    const struct place *body = &reading->body;
    struct place name = place_member(body, "name");
    TRY(place_object(body, KEYS("name", "value", "default"), error));
    TRY(recipe_read_text(body, "name", RECIPE_NAME_MAX, &reading->step->text, error));
    if (strchr(reading->step->text, '='))
        return place_invalid(error, &name, "must not have '='");
    TRY(read_any_text(body, "value", &reading->step->value, error));
    return read_any_text(body, "default", &reading->step->fallback, error);
}

static int read_workdir(const struct reading *reading, struct error *error) {
    TRY(place_object(&reading->body, KEYS("path", "if_unset"), error));
    TRY(read_flag(&reading->body, "if_unset", &reading->step->if_unset, error));
    return recipe_read_text(&reading->body, "path", IMAGE_DIRECTORY_MAX, &reading->step->text,
                            error);
}

static int read_user(const struct reading *reading, struct error *error) {
    TRY(place_object(&reading->body, KEYS("name", "if_unset"), error));
    TRY(read_flag(&reading->body, "if_unset", &reading->step->if_unset, error));
    return recipe_read_text(&reading->body, "name", IMAGE_USER_MAX, &reading->step->text, error);
}

static int read_shell(const struct reading *reading, struct error *error) {
    TRY(place_object(&reading->body, KEYS("argv"), error));
    return read_arguments(reading, error);
}

static int read_inline(const struct place *place, struct recipe_copy *copy, struct error *error) {
    const char *text = NULL;
    TRY(place_string(place, &text, error));
    copy->bytes = BUFFER_WITH_LIMIT(RECIPE_INLINE_MAX);
    bool is_decoded = copy->is_text || base64_decode(&copy->bytes, text, strlen(text));
    if (copy->is_text)
        buffer_append_text(&copy->bytes, text);

    if (copy->bytes.failed)
        return place_invalid(error, place, "is over %zu KiB; upload it, and give its blob_sha256",
                             RECIPE_INLINE_MAX / KIB);
    return is_decoded ? 0 : place_invalid(error, place, "is not padded, standard base64");
}

static int read_copy_source(const struct reading *reading, struct error *error) {
    static const char *const keys[] = {
        [COPY_INLINE] = "inline_bytes_base64", [COPY_BLOB] = "blob_sha256",
        [COPY_ARCHIVE] = "archive_sha256",     [COPY_STAGE] = "from_stage",
        [COPY_STAGE + 1] = "inline_text",
    };
    const struct place *body = &reading->body;
    struct recipe_copy *copy = &reading->step->copy;
    int key = TRY(recipe_read_kind(
        body, keys, ARRAY_SIZE(keys),
        KEYS("paths", "within", "name", "dest", "chown", "as_user", "chmod", "unpack"), error));
    copy->is_text = key > COPY_STAGE;
    copy->source = copy->is_text ? COPY_INLINE : (enum copy_source)key;

    struct place source = place_member(body, keys[key]);
    struct place paths = place_member(body, "paths");
    if (copy->source == COPY_STAGE) {
        TRY(recipe_read_stage(&source, reading->recipe, &copy->stage, error));
        return recipe_read_texts(body, "paths", 1, &copy->paths, error);
    }
    if (paths.value)
        return place_invalid(error, &paths, "goes only with from_stage");
    return copy->source == COPY_INLINE ? read_inline(&source, copy, error)
                                       : recipe_read_digest(&source, &copy->blob, error);
}

static int read_copy(const struct reading *reading, struct error *error) {
    const struct place *body = &reading->body;
    struct recipe_copy *copy = &reading->step->copy;
    struct place name = place_member(body, "name");
    struct place within = place_member(body, "within");
    TRY(read_copy_source(reading, error));
    TRY(recipe_read_text(body, "dest", RECIPE_PATH_MAX, &copy->destination, error));
    TRY(read_optional(body, "chown", IMAGE_USER_MAX, &copy->owner, error));
    TRY(read_optional(body, "chmod", RECIPE_NAME_MAX, &copy->mode, error));
    TRY(read_flag(body, "as_user", &copy->as_user, error));
    TRY(read_flag(body, "unpack", &copy->unpack, error));
    TRY(place_optional_text(&within, RECIPE_PATH_MAX, &copy->within, error));
    TRY(place_optional_text(&name, RECIPE_NAME_MAX - 1, &copy->name, error));

    if (copy->within && copy->source != COPY_ARCHIVE)
        return place_invalid(error, &within, "goes only with archive_sha256");
    if (copy->name && copy->source != COPY_INLINE && copy->source != COPY_BLOB)
        return place_invalid(error, &name, "goes only with a single file");
    if (copy->name &&
        (strchr(copy->name, '/') || text_equal(copy->name, ".") || text_equal(copy->name, "..")))
        return place_invalid(error, &name, "must be the name of a file, with no '/'");
    return 0;
}

/* A name that starts with a hyphen would be taken for an option. */
static int read_names(const struct reading *reading, const char *key, struct error *error) {
    const struct text_list *names = &reading->step->items;
    struct place array = place_member(&reading->body, key);
    TRY(recipe_read_texts(&reading->body, key, 0, &reading->step->items, error));
    for (size_t i = 0; i < names->count; i++) {
        struct place item = place_item(&array, i);
        if (!*names->items[i] || *names->items[i] == '-')
            return place_invalid(error, &item, "must be a name, and not an option");
    }
    return 0;
}

static int read_package_install(const struct reading *reading, struct error *error) {
    static const char *const managers[] = {[MANAGER_APT] = "apt",
                                           [MANAGER_PIP] = "pip",
                                           [MANAGER_NPM] = "npm",
                                           [MANAGER_NPM_GLOBAL] = "npm_global"};
    const struct place *body = &reading->body;
    struct place manager = place_member(body, "manager");
    TRY(place_object(body, KEYS("manager", "packages", "extra_args"), error));
    reading->step->manager = TRY(place_word(&manager, managers, ARRAY_SIZE(managers), error));
    TRY(read_names(reading, "packages", error));
    return recipe_read_texts(body, "extra_args", 0, &reading->step->options, error);
}

static int read_playwright_install(const struct reading *reading, struct error *error) {
    TRY(place_object(&reading->body, KEYS("browsers"), error));
    return read_names(reading, "browsers", error);
}

static int read_set_runtime(const struct reading *reading, struct error *error) {
    struct place version = place_member(&reading->body, "schema_version");
    struct place apps = place_member(&reading->body, "apps");
    TRY(place_object(&reading->body, KEYS("schema_version", "apps", "merge"), error));
    TRY(read_flag(&reading->body, "merge", &reading->step->merge, error));
    if (version.value && json_integer_value(version.value) != 1)
        return place_invalid(error, &version, "must be 1");

    reading->step->apps = NEW(struct image_apps);
    return image_apps_from_json(&apps, reading->step->apps, error);
}

static int read_clear_runtime(const struct reading *reading, struct error *error) {
    return place_object(&reading->body, (const char *const[]){NULL}, error);
}

static const struct {
    const char *name;
    int (*read)(const struct reading *reading, struct error *error);
} kinds[STEP_KIND_COUNT] = {
    [STEP_RUN] = {"run", read_run},
    [STEP_ENV] = {"env", read_env},
    [STEP_ARG] = {"arg", read_arg},
    [STEP_WORKDIR] = {"workdir", read_workdir},
    [STEP_USER] = {"user", read_user},
    [STEP_SHELL] = {"shell", read_shell},
    [STEP_COPY] = {"copy", read_copy},
    [STEP_PACKAGE_INSTALL] = {"package_install", read_package_install},
    [STEP_PLAYWRIGHT_INSTALL] = {"playwright_install", read_playwright_install},
    [STEP_SET_RUNTIME] = {"set_runtime", read_set_runtime},
    [STEP_CLEAR_RUNTIME] = {"clear_runtime", read_clear_runtime},
};

const char *step_kind_name(enum step_kind kind) {
    return kinds[kind].name;
}

static int read_step(const struct place *object, const struct recipe *recipe,
                     struct recipe_step *step, struct error *error) {
    const char *names[STEP_KIND_COUNT];
    for (size_t i = 0; i < STEP_KIND_COUNT; i++)
        names[i] = kinds[i].name;
    step->kind = TRY(recipe_read_kind(
        object, names, STEP_KIND_COUNT,
        KEYS("display_name", "env_refs", "expand", "force", "label", "line"), error));

    TRY(read_flag(object, "expand", &step->expand, error));
    TRY(read_flag(object, "force", &step->force, error));
    TRY(read_optional(object, "display_name", DISPLAY_NAME_MAX, &step->display_name, error));
    TRY(recipe_read_texts(object, "env_refs", 0, &step->secrets, error));

    struct reading reading = {place_member(object, names[step->kind]), recipe, step};
    return kinds[step->kind].read(&reading, error);
}

int recipe_read_step(const struct place *object, const struct recipe *recipe,
                     struct recipe_step *step, struct error *error) {
    struct place line = place_member(object, "line");
    int64_t number = 0;
    TRY(place_integer(&line, 1, INT32_MAX, &number, error));
    TRY(read_optional(object, "label", LABEL_MAX, &step->place, error));
    if (number > 0 && !step->place)
        step->place = text_format("line %d", (int)number);
    if (step->place)
        return error_wrap(read_step(object, recipe, step, error), error, "%s", step->place);

    const char *path = strstr(object->name, "stages[") ?: strstr(object->name, "steps[");
    step->place = text_duplicate(path);
    return read_step(object, recipe, step, error);
}
