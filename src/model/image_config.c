#include "model/image_config.h"

#include <ctype.h>

#include "base/text.h"

static bool is_variable_name(const char *name) {
    for (const char *c = name; *c; c++)
        if (*c == '=' || iscntrl((unsigned char)*c))
            return false;
    return *name;
}

int image_variables_from_json(const struct place *object, struct text_list *environment,
                              struct error *error) {
    if (!object->value)
        return 0;
    TRY(place_object(object, NULL, error));

    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(object->value, name, value) {
        struct place member = place_member(object, name);
        const char *text = NULL;
        if (!is_variable_name(name))
            return place_invalid(error, object,
                                 "has the name \"%.128s\"; a name is not empty, and has no '=' and "
                                 "no control character",
                                 name);
        TRY(place_string(&member, &text, error));

        AUTO_FREE char *entry = text_format("%s=%s", name, text);
        text_list_set_variable(environment, entry);
        if (environment->count > IMAGE_VARIABLES_MAX)
            return place_invalid(error, object, "has over %d entries", IMAGE_VARIABLES_MAX);
    }
    return 0;
}

json_t *image_variables_to_json(const struct text_list *environment) {
    json_auto_t *object = json_object();
    for (size_t i = 0; i < environment->count; i++) {
        const char *entry = environment->items[i];
        size_t length = strcspn(entry, "=");
        const char *value = entry[length] ? entry + length + 1 : "";
        if (json_object_setn_new(object, entry, length, json_string(value)) < 0)
            return NULL;
    }
    return TAKE_POINTER(object);
}

int image_config_from_json(const struct place *object, struct image_config *ret_config,
                           struct error *error) {
    struct place variables = place_member(object, "env");
    struct place directory = place_member(object, "working_directory");
    struct place user = place_member(object, "user");
    struct place apps = place_member(object, "apps");

    *ret_config = (struct image_config){0};
    TRY(place_object(object, KEYS("env", "working_directory", "user", "apps"), error));
    TRY(image_variables_from_json(&variables, &ret_config->environment, error));
    TRY(place_optional_text(&directory, IMAGE_DIRECTORY_MAX, &ret_config->directory, error));
    TRY(place_optional_text(&user, IMAGE_USER_MAX, &ret_config->user, error));
    if (ret_config->directory && *ret_config->directory != '/')
        return place_invalid(error, &directory, "must start with '/'");
    return image_apps_from_json(&apps, &ret_config->apps, error);
}

json_t *image_config_to_json(const struct image_config *config) {
    return json_pack("{s:o, s:s?, s:s?, s:o}", "env", image_variables_to_json(&config->environment),
                     "working_directory", config->directory, "user", config->user, "apps",
                     image_apps_to_json(&config->apps));
}

void image_config_copy(struct image_config *target, const struct image_config *source) {
    image_config_clear(target);
    text_list_add_all(&target->environment, (const char *const *)source->environment.items,
                      source->environment.count);
    target->directory = text_duplicate(source->directory);
    target->user = text_duplicate(source->user);
    image_apps_copy(&target->apps, &source->apps);
}

void image_config_clear(struct image_config *config) {
    text_list_clear(&config->environment);
    free(TAKE_POINTER(config->directory));
    free(TAKE_POINTER(config->user));
    image_apps_clear(&config->apps);
}
