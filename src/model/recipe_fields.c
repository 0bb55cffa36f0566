#include <strings.h>

#include "base/text.h"
#include "model/recipe_json.h"

int recipe_read_kind(const struct place *object, const char *const *kinds, size_t count,
                     const char *const *others, struct error *error) {
    AUTO(text_list_clear) struct text_list keys = {0};
    text_list_add_all(&keys, kinds, count);
    while (*others)
        text_list_add(&keys, *others++);
    TRY(place_object(object, (const char *const *)keys.items, error));

    size_t found = count;
    AUTO(buffer_clear) struct buffer choices = BUFFER_WITH_LIMIT(ERROR_MESSAGE_SIZE);
    for (size_t i = 0; i < count; i++) {
        buffer_append_format(&choices, "%s%s", i > 0 ? ", " : "", kinds[i]);
        if (!place_member(object, kinds[i]).value)
            continue;
        if (found < count)
            return place_invalid(error, object, "has both %s and %s", kinds[found], kinds[i]);
        found = i;
    }

    if (found == count)
        return field_wrong_shape(error, object->name, "must have one of %s", buffer_text(&choices));
    return (int)found;
}

int recipe_read_text(const struct place *object, const char *key, size_t max, char **ret_text,
                     struct error *error) {
    struct place member = place_member(object, key);
    const char *present = NULL;
    TRY(place_string(&member, &present, error));
    return place_optional_text(&member, max, ret_text, error);
}

int recipe_read_texts(const struct place *object, const char *key, size_t least,
                      struct text_list *list, struct error *error) {
    struct place array = place_member(object, key);
    size_t count = (size_t)TRY(place_array(&array, least, RECIPE_ITEMS_MAX, error));
    for (size_t i = 0; i < count; i++) {
        struct place item = place_item(&array, i);
        const char *text = NULL;
        TRY(place_string(&item, &text, error));
        text_list_add(list, text);
    }
    return 0;
}

int recipe_read_digest(const struct place *place, struct digest *ret_digest, struct error *error) {
    const char *text = NULL;
    TRY(place_string(place, &text, error));
    text = text_after(text, "sha256:") ?: text;
    if (!hex_is_valid(text, sizeof ret_digest->text - 1))
        return place_invalid(error, place, "must be 64 lowercase hex digits");
    text_copy(ret_digest->text, sizeof ret_digest->text, text);
    return 0;
}

int recipe_read_stage(const struct place *place, const struct recipe *recipe, size_t *ret_stage,
                      struct error *error) {
    const char *name = json_string_value(place->value);
    if (!name && !json_is_integer(place->value))
        return field_wrong_shape(error, place->name, "must be the name or the number of a stage");

    for (size_t i = 0; i + 1 < recipe->stage_count; i++) {
        const char *own = recipe->stages[i].name;
        if (name ? own && strcasecmp(own, name) == 0
                 : json_integer_value(place->value) == (json_int_t)i) {
            *ret_stage = i;
            return 0;
        }
    }
    return place_invalid(error, place, "does not name an earlier stage");
}
