/* Start commands, in the form of a set_runtime step. A release keeps them in that form too. */
#include "base/json.h"
#include "base/text.h"
#include "model/image_config.h"

#define ARGUMENTS_MAX 256
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

static const char *const policies[] = {[false] = "best-effort", [true] = "required"};
static const char *const readiness_types[] = {[false] = "launch", [true] = "exec"};

static int read_command(const struct place *place, struct text_list *command, struct error *error) {
    const char *text = "";
    if (json_is_string(place->value)) {
        TRY(place_string(place, &text, error));
        TEXT_LIST_ADD(command, "/bin/sh", "-c", text);
        return *text ? 0 : place_invalid(error, place, "must not be empty");
    }
    if (!json_is_array(place->value))
        return field_wrong_shape(error, place->name,
                                 "must be an array of arguments, or a string for /bin/sh");

    int count = TRY(place_array(place, 1, ARGUMENTS_MAX, error));
    for (int i = 0; i < count; i++) {
        struct place item = place_item(place, (size_t)i);
        TRY(place_string(&item, &text, error));
        if (i == 0 && !*text)
            return place_invalid(error, &item, "must name a program");
        text_list_add(command, text);
    }
    return 0;
}

static int read_readiness(const struct place *object, struct image_app *app, struct error *error) {
    if (!object->value)
        return 0;

    struct place type = place_member(object, "type");
    struct place command = place_member(object, "command");
    TRY(place_object(object, KEYS("type", "command"), error));
    if (TRY(place_word(&type, readiness_types, ARRAY_SIZE(readiness_types), error)))
        return read_command(&command, &app->readiness, error);
    return command.value ? place_invalid(error, &command, "needs the type \"exec\"") : 0;
}

static int read_startup(const struct place *object, struct image_app *app, struct error *error) {
    struct place timeout = place_member(object, "startup_timeout_secs");
    struct place policy = place_member(object, "startup_policy");

    int64_t seconds = IMAGE_APP_TIMEOUT_DEFAULT / SECOND;
    TRY(place_integer(&timeout, 1, IMAGE_APP_TIMEOUT_MAX / SECOND, &seconds, error));
    app->timeout = seconds * SECOND;
    app->required =
        !policy.value || TRY(place_word(&policy, policies, ARRAY_SIZE(policies), error));
    return 0;
}

static int read_app(const struct place *object, struct image_app *app, struct error *error) {
    struct place name = place_member(object, "name");
    struct place command = place_member(object, "command");
    struct place user = place_member(object, "user");
    struct place directory = place_member(object, "working_directory");
    struct place variables = place_member(object, "env");
    struct place readiness = place_member(object, "readiness");

    TRY(place_object(object,
                     KEYS("name", "command", "user", "working_directory", "env", "readiness",
                          "startup_timeout_secs", "startup_policy"),
                     error));
    TRY(place_text(&name, app->name, sizeof app->name, error));
    if (app->name[strspn(app->name, NAME_CHARACTERS)])
        return place_invalid(error, &name, "must have only letters, digits, '.', '_' and '-'");

    TRY(read_command(&command, &app->command, error));
    TRY(place_optional_text(&user, IMAGE_USER_MAX, &app->user, error));
    TRY(place_optional_text(&directory, IMAGE_DIRECTORY_MAX, &app->directory, error));
    TRY(image_variables_from_json(&variables, &app->environment, error));
    TRY(read_readiness(&readiness, app, error));
    return read_startup(object, app, error);
}

int image_apps_from_json(const struct place *array, struct image_apps *apps, struct error *error) {
    image_apps_clear(apps);
    size_t count = (size_t)TRY(place_array(array, 0, IMAGE_APPS_MAX, error));

    for (size_t i = 0; i < count; i++) {
        struct place item = place_item(array, i);
        struct image_app *app = &apps->items[apps->count++];
        TRY(read_app(&item, app, error));
        for (size_t earlier = 0; earlier < i; earlier++)
            if (text_equal(apps->items[earlier].name, app->name))
                return place_invalid(error, &item, "has the name \"%s\", as an earlier app has",
                                     app->name);
    }
    return 0;
}

static json_t *app_to_json(const struct image_app *app) {
    bool checked = app->readiness.count > 0;
    json_t *readiness = checked ? json_pack("{s:s, s:o}", "type", readiness_types[true], "command",
                                            json_from_text_list(&app->readiness))
                                : json_pack("{s:s}", "type", readiness_types[false]);
    return json_pack("{s:s, s:o, s:s?, s:s?, s:o, s:o, s:i, s:s}", "name", app->name, "command",
                     json_from_text_list(&app->command), "user", app->user, "working_directory",
                     app->directory, "env", image_variables_to_json(&app->environment), "readiness",
                     readiness, "startup_timeout_secs", (int)(app->timeout / SECOND),
                     "startup_policy", policies[app->required]);
}

json_t *image_apps_to_json(const struct image_apps *apps) {
    json_auto_t *array = json_array();
    for (size_t i = 0; i < apps->count; i++)
        if (json_array_append_new(array, app_to_json(&apps->items[i])) < 0)
            return NULL;
    return TAKE_POINTER(array);
}

static struct text_list copy_of(const struct text_list *list) {
    struct text_list copy = {0};
    text_list_add_all(&copy, (const char *const *)list->items, list->count);
    return copy;
}

void image_apps_copy(struct image_apps *target, const struct image_apps *source) {
    image_apps_clear(target);
    *target = *source;
    for (struct image_app *app = target->items; app < target->items + target->count; app++) {
        app->command = copy_of(&app->command);
        app->environment = copy_of(&app->environment);
        app->user = text_duplicate(app->user);
        app->directory = text_duplicate(app->directory);
        app->readiness = copy_of(&app->readiness);
    }
}

void image_apps_clear(struct image_apps *apps) {
    for (struct image_app *app = apps->items; app < apps->items + apps->count; app++) {
        text_list_clear(&app->command);
        text_list_clear(&app->environment);
        free(app->user);
        free(app->directory);
        text_list_clear(&app->readiness);
    }
    *apps = (struct image_apps){0};
}
