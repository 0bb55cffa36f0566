#include "model/recipe_json.h"

#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

#define DESCRIPTION_MAX 4096
#define REFERENCE_MAX 1024
#define STAGE_KEYS "name", "line", "origin", "steps"

static int read_template(const struct place *body, struct recipe_origin *origin,
                         struct error *error) {
    struct place base = place_member(body, "base");
    TRY(place_object(body, KEYS("base"), error));
    TRY(recipe_read_text(body, "base", TEMPLATE_REFERENCE_MAX, &origin->reference, error));

    struct template_reference reference;
    struct error cause;
    if (template_reference_parse(origin->reference, &reference, &cause) < 0)
        return place_invalid(error, &base, "is not valid: %s", cause.message);
    return 0;
}

/* SPACE's name for starting from anything but a template. */
static int read_scratch(const struct place *body, struct recipe_origin *origin,
                        struct error *error) {
    struct place source = place_member(body, "source");
    TRY(place_object(body, KEYS("source"), error));
    TRY(place_optional_text(&source, REFERENCE_MAX, &origin->reference, error));
    if (origin->reference && !text_equal(origin->reference, "scratch"))
        origin->kind = ORIGIN_IMAGE;
    return 0;
}

static int read_layers(const struct place *body, struct recipe_origin *origin,
                       struct error *error) {
    struct place configuration = place_member(body, "config_sha256");
    struct place layers = place_member(body, "layer_sha256s");
    TRY(place_object(body, KEYS("config_sha256", "layer_sha256s"), error));
    TRY(recipe_read_digest(&configuration, &origin->configuration, error));

    origin->layer_count = (size_t)TRY(place_array(&layers, 0, RECIPE_LAYERS_MAX, error));
    origin->layers = NEW_ARRAY(struct digest, origin->layer_count);
    for (size_t i = 0; i < origin->layer_count; i++) {
        struct place layer = place_item(&layers, i);
        TRY(recipe_read_digest(&layer, &origin->layers[i], error));
    }
    return 0;
}

static int read_snapshot(const struct place *body, struct recipe_origin *origin,
                         struct error *error) {
    struct place id = place_member(body, "snapshot_id");
    const char *text = NULL;
    TRY(place_object(body, KEYS("snapshot_id"), error));
    TRY(place_string(&id, &text, error));
    if (snapshot_id_parse(text, &origin->snapshot, NULL) < 0)
        return place_invalid(error, &id, "is not the id of a snapshot");
    return 0;
}

static int read_origin(const struct place *object, const struct recipe *recipe,
                       struct recipe_origin *origin, struct error *error) {
    static const char *const kinds[] = {
        [ORIGIN_TEMPLATE] = "from_template", [ORIGIN_SCRATCH] = "from_scratch",
        [ORIGIN_IMAGE] = "from_image",       [ORIGIN_LAYERS] = "from_layers",
        [ORIGIN_SNAPSHOT] = "from_snapshot", [ORIGIN_STAGE] = "from_stage",
    };
    origin->kind =
        TRY(recipe_read_kind(object, kinds, ARRAY_SIZE(kinds), (const char *const[]){NULL}, error));

    struct place body = place_member(object, kinds[origin->kind]);
    struct place stage = place_member(&body, "stage");
    switch (origin->kind) {
    case ORIGIN_TEMPLATE:
        return read_template(&body, origin, error);
    case ORIGIN_SCRATCH:
        return read_scratch(&body, origin, error);
    case ORIGIN_IMAGE:
        TRY(place_object(&body, KEYS("reference"), error));
        return recipe_read_text(&body, "reference", REFERENCE_MAX, &origin->reference, error);
    case ORIGIN_LAYERS:
        return read_layers(&body, origin, error);
    case ORIGIN_SNAPSHOT:
        return read_snapshot(&body, origin, error);
    default:
        TRY(place_object(&body, KEYS("stage"), error));
        return recipe_read_stage(&stage, recipe, &origin->stage, error);
    }
}

static int read_steps(const struct place *array, const struct recipe *recipe,
                      struct recipe_stage *stage, struct error *error) {
    size_t count = (size_t)TRY(place_array(array, 0, RECIPE_STEPS_MAX, error));
    size_t total = count;
    for (size_t i = 0; i < recipe->stage_count; i++)
        total += recipe->stages[i].step_count;
    if (total > RECIPE_STEPS_MAX)
        return place_invalid(error, array, "bring the recipe to over %d steps", RECIPE_STEPS_MAX);

    stage->steps = NEW_ARRAY(struct recipe_step, count);
    for (size_t i = 0; i < count; i++) {
        struct place item = place_item(array, i);
        struct recipe_step *step = &stage->steps[stage->step_count++];
        TRY(recipe_read_step(&item, recipe, step, error));
        if (step->kind == STEP_SET_RUNTIME && i + 1 < count)
            return place_invalid(error, &item, "is a set_runtime, which must be the last step");
    }
    return 0;
}

static int add_stage(const struct place *object, struct recipe *recipe, struct error *error) {
    struct place name = place_member(object, "name");
    struct place line = place_member(object, "line");
    struct place origin = place_member(object, "origin");
    struct place steps = place_member(object, "steps");

    struct recipe_stage *stage = &recipe->stages[recipe->stage_count++];
    TRY(place_optional_text(&name, RECIPE_NAME_MAX, &stage->name, error));
    for (const struct recipe_stage *other = recipe->stages; stage->name && other < stage; other++)
        if (other->name && strcasecmp(other->name, stage->name) == 0)
            return place_invalid(error, &name, "is \"%s\", as an earlier stage's is", stage->name);

    int64_t number = 0;
    TRY(place_integer(&line, 1, INT32_MAX, &number, error));
    stage->place = number > 0 ? text_format("line %d", (int)number)
                              : text_duplicate(strstr(origin.name, "stages[") ?: "origin");
    int result = read_origin(&origin, recipe, &stage->origin, error);
    TRY(number > 0 ? error_wrap(result, error, "%s", stage->place) : result);
    return read_steps(&steps, recipe, stage, error);
}

static int read_resources(const struct place *object, struct resources *resources,
                          struct error *error) {
    static const struct {
        const char *key;
        const char *resource;
        int64_t unit;
        int64_t least;
    } sizes[] = {
        {"vcpu", "vcpu", 1, 1},
        {"memory_bytes", "memory_mib", MIB, 128 * MIB},
        {"disk_bytes", "disk_mib", MIB, 16 * MIB},
    };
    if (!object->value)
        return 0;
    TRY(place_object(object, KEYS("vcpu", "memory_bytes", "disk_bytes"), error));

    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
        struct place member = place_member(object, sizes[i].key);
        int64_t value = 0;
        TRY(place_integer(&member, 0, INT64_MAX / 2, &value, error));
        if (value == 0)
            continue;
        if (value < sizes[i].least)
            return place_invalid(error, &member, "must be at least %lld",
                                 (long long)sizes[i].least);

        struct error cause;
        if (resources_set(resources, sizes[i].resource, howmany(value, sizes[i].unit), &cause) < 0)
            return place_invalid(error, &member, "is too large: a sandbox's %s", cause.message);
    }
    return 0;
}

static int read_description(const struct place *object, struct recipe *recipe,
                            struct error *error) {
    struct place description = place_member(object, "description");
    const char *text = "";
    if (object->value)
        TRY(place_object(object, KEYS("description"), error));
    if (description.value)
        TRY(place_string(&description, &text, error));
    if (strlen(text) > DESCRIPTION_MAX)
        return place_invalid(error, &description, "is over %d bytes", DESCRIPTION_MAX);
    recipe->description = text_duplicate(text);
    return 0;
}

int recipe_from_json(json_t *object, const char *field, struct recipe *ret_recipe,
                     struct error *error) {
    static const char *const escapes[] = {"\\", "`"};
    struct place root = place_root(object, field);
    struct place metadata = place_member(&root, "metadata");
    struct place resources = place_member(&root, "build_config");
    struct place escape = place_member(&root, "escape");
    struct place stages = place_member(&root, "stages");

    *ret_recipe = (struct recipe){.escape = *escapes[0]};
    TRY(place_object(&root, KEYS("metadata", "build_config", "escape", "stages", STAGE_KEYS),
                     error));
    TRY(read_description(&metadata, ret_recipe, error));
    TRY(read_resources(&resources, &ret_recipe->resources, error));
    if (escape.value)
        ret_recipe->escape =
            *escapes[TRY(place_word(&escape, escapes, ARRAY_SIZE(escapes), error))];

    size_t earlier = (size_t)TRY(place_array(&stages, 0, RECIPE_STAGES_MAX - 1, error));
    ret_recipe->stages = NEW_ARRAY(struct recipe_stage, earlier + 1);
    for (size_t i = 0; i < earlier; i++) {
        struct place stage = place_item(&stages, i);
        TRY(place_object(&stage, KEYS(STAGE_KEYS), error));
        TRY(add_stage(&stage, ret_recipe, error));
    }
    return add_stage(&root, ret_recipe, error);
}
