#include "api/admin/parse.h"

#include "base/text.h"
#include "model/duration.h"
#include "model/environment.h"
#include "model/network_policy.h"
#include "model/place.h"
#include "oci/reference.h"

int admin_read_body(struct api_call *call, json_t **ret_body, struct error *error) {
    TRY(api_call_read_body(call, error));
    return api_call_parse_secret_body(call, ret_body, error);
}

static int parse_description(const struct place *place, char **ret_text, struct error *error) {
    const char *text = NULL;
    if (place->value)
        TRY(place_string(place, &text, error));
    if (text && strlen(text) > TEMPLATE_DESCRIPTION_MAX)
        return place_invalid(error, place, "is over %d bytes", TEMPLATE_DESCRIPTION_MAX);
    *ret_text = text_duplicate(text);
    return 0;
}

static int parse_policy(const struct place *place, char **ret_text, struct error *error) {
    return place->value ? network_policy_normalize(place->value, place->name, ret_text, error) : 0;
}

int admin_parse_template(json_t *body, bool is_new, struct template_change *change,
                         struct error *error) {
    const char *const *keys =
        KEYS("name", "description", "shared", "default_auto_lifecycle", "network_policy");
    struct place root = place_root(body, "");
    struct place name = place_member(&root, "name");
    struct place description = place_member(&root, "description");
    struct place shared = place_member(&root, "shared");
    struct place idle = place_member(&root, "default_auto_lifecycle");
    struct place network = place_member(&root, "network_policy");
    struct template *values = &change->values;

    TRY(place_object(&root, is_new ? keys : keys + 1, error));
    if (is_new) {
        TRY(place_text(&name, values->name, sizeof values->name, error));
        TRY(template_name_check(values->name, name.name, error));
    }

    change->sets_description = json_object_get(body, description.name) != NULL;
    change->sets_shared = json_object_get(body, shared.name) != NULL;
    change->sets_idle = json_object_get(body, idle.name) != NULL;
    change->sets_network = json_object_get(body, network.name) != NULL;
    values->has_idle = idle.value != NULL;
    if (values->has_idle)
        TRY(idle_policy_from_json(idle.value, idle.name, &values->idle, error));
    TRY(place_boolean(&shared, &values->shared, error));
    TRY(parse_description(&description, &values->description, error));
    return parse_policy(&network, &values->network_policy, error);
}

int admin_parse_dimension(const json_t *body, const char *prefix, const char *dimension,
                          struct resources *size, struct error *error) {
    AUTO_FREE char *field = text_format("%s%s", prefix, dimension);
    int64_t value = 0;
    if (!TRY(body_get_integer(body, field, &value, error)))
        return 0;

    struct error cause;
    if (resources_set(size, dimension, value, &cause) < 0)
        return field_invalid(error, field, "is not a sandbox's size: %s", cause.message);
    return 0;
}

int admin_parse_base_policy(json_t *body, struct template_change *change, struct error *error) {
    struct place root = place_root(body, "");
    TRY(place_object(&root, KEYS("ensure_base_snapshot", "snapshot_vcpu", "snapshot_memory_mib"),
                     error));

    bool ensures = false;
    if (!TRY(body_get_boolean(body, "ensure_base_snapshot", &ensures, error)))
        return field_wrong_shape(error, "ensure_base_snapshot", "is required, as true or false");
    change->sets_base = true;
    change->values.skips_base = !ensures;
    TRY(admin_parse_dimension(body, "snapshot_", "vcpu", &change->values.base_size, error));
    return admin_parse_dimension(body, "snapshot_", "memory_mib", &change->values.base_size, error);
}

static int parse_tags(const struct place *array, struct text_list *tags, struct error *error) {
    if (!array->value) {
        text_list_add(tags, TEMPLATE_DEFAULT_TAG);
        return 0;
    }

    int count = TRY(place_array(array, 1, BUILD_TAGS_MAX, error));
    for (int i = 0; i < count; i++) {
        struct place item = place_item(array, (size_t)i);
        const char *tag = NULL;
        TRY(place_string(&item, &tag, error));
        text_list_add(tags, tag);
    }
    return 0;
}

static int parse_login(const struct place *object, struct registry_login *login,
                       struct error *error) {
    struct place registry = place_member(object, "registry");
    struct place username = place_member(object, "username");
    struct place password = place_member(object, "password");
    TRY(place_object(object, KEYS("registry", "username", "password"), error));

    const char *host = NULL;
    struct image_reference reference = {0};
    TRY(place_string(&registry, &host, error));
    if (!image_registry_parse(host, &reference))
        return place_invalid(error, &registry, "must be HOST or HOST:PORT, such as " DOCKER_HUB);
    login->registry = text_duplicate(reference.registry);

    TRY(place_optional_text(&username, LOGIN_USERNAME_MAX, &login->username, error));
    TRY(place_optional_text(&password, LOGIN_PASSWORD_MAX, &login->password.text, error));
    if (!login->username || !login->password.text)
        return field_wrong_shape(error, object->name, "must have a username and a password");
    return 0;
}

static int parse_logins(const struct place *array, struct build_secrets *secrets,
                        struct error *error) {
    size_t count = (size_t)TRY(place_array(array, 0, BUILD_LOGINS_MAX, error));
    while (secrets->login_count < count) {
        struct place item = place_item(array, secrets->login_count);
        TRY(parse_login(&item, &secrets->logins[secrets->login_count++], error));
    }
    return 0;
}

static int parse_variables(const struct place *object, struct text_list *variables,
                           struct error *error) {
    if (object->value)
        TRY(place_object(object, NULL, error));

    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(object->value, name, value) {
        struct place member = place_member(object, name);
        const char *text = NULL;
        struct error cause;
        TRY(place_string(&member, &text, error));
        if (environment_add(variables, name, text, &cause) < 0)
            return place_invalid(error, object, "has the limits of a sandbox's env: %s",
                                 cause.message);
    }
    return 0;
}

int admin_parse_build(json_t *body, struct build_order *order, struct error *error) {
    struct place root = place_root(body, "");
    struct place recipe = place_member(&root, "recipe");
    struct place force = place_member(&root, "force");
    struct place tags = place_member(&root, "publish_tags");
    struct place network = place_member(&root, "network_policy");
    struct place timeout = place_member(&root, "timeout");
    struct place logins = place_member(&root, "registry_credentials");
    struct place variables = place_member(&root, "secrets");
    struct build_plan *plan = &order->plan;

    TRY(place_object(&root,
                     KEYS("recipe", "force", "publish_tags", "network_policy", "timeout",
                          "registry_credentials", "secrets"),
                     error));
    TRY(place_object(&recipe, NULL, error));
    plan->recipe = json_dumps(recipe.value, JSON_COMPACT);
    plan->timeout = BUILD_TIMEOUT_DEFAULT;
    if (timeout.value)
        TRY(duration_from_json(timeout.value, timeout.name, &plan->timeout, error));

    TRY(place_boolean(&force, &plan->force, error));
    TRY(parse_policy(&network, &plan->network_policy, error));
    TRY(parse_tags(&tags, &order->tags, error));
    TRY(parse_logins(&logins, &order->secrets, error));
    return parse_variables(&variables, &order->secrets.variables, error);
}
