#include "api/space/parse_shared.h"

#include "model/environment.h"
#include "model/field.h"

/* Values are often secret, so no error quotes one. */
int space_parse_environment(const json_t *body, struct text_list *environment,
                            struct error *error) {
    json_t *object = NULL;
    if (!TRY(body_get_object(body, "env", &object, error)))
        return 0;

    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(object, name, value) {
        if (!json_is_string(value))
            return field_wrong_shape(error, "env", "must have a string for \"%.128s\"", name);
        TRY(body_check_text(value, "env", error));
        TRY(environment_add(environment, name, json_string_value(value), error));
    }
    return 0;
}
