#include "model/place.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

int place_load(const char *text, const char *source, json_t **ret_value, struct error *error) {
    *ret_value = NULL;
    text = text_after(text, UTF8_BYTE_ORDER_MARK) ?: text;
    if (!text[strspn(text, " \t\r\n")])
        return 0;

    json_error_t cause;
    *ret_value = json_loads(text, JSON_REJECT_DUPLICATES, &cause);
    if (!*ret_value)
        return error_set(error, ERROR_INVALID, "%s is not valid JSON at line %d, column %d: %s",
                         source, cause.line, cause.column, cause.text);
    return 0;
}

struct place place_root(json_t *value, const char *name) {
    struct place place = {.value = json_is_null(value) ? NULL : value};
    text_copy(place.name, sizeof place.name, name);
    return place;
}

struct place place_member(const struct place *object, const char *key) {
    AUTO_FREE char *name = text_format("%s%s%s", object->name, *object->name ? "." : "", key);
    return place_root(json_object_get(object->value, key), name);
}

struct place place_item(const struct place *array, size_t index) {
    AUTO_FREE char *name = text_format("%s[%zu]", array->name, index);
    return place_root(json_array_get(array->value, index), name);
}

static int wrong_shape(const struct place *place, const char *type, struct error *error) {
    return field_wrong_shape(error, place->name, "%s %s",
                             place->value ? "must be" : "is required, as", type);
}

int place_object(const struct place *place, const char *const *keys, struct error *error) {
    if (!json_is_object(place->value))
        return wrong_shape(place, "an object", error);
    if (!keys)
        return 0;

    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(place->value, key, value) {
        const char *const *known = keys;
        while (*known && !text_equal(*known, key))
            known++;
        if (!*known) {
            struct place member = place_member(place, key);
            return place_invalid(error, &member, "is not a known field");
        }
    }
    return 0;
}

int place_array(const struct place *place, size_t least, size_t most, struct error *error) {
    if (place->value ? !json_is_array(place->value) : least > 0)
        return wrong_shape(place, "an array", error);

    size_t size = json_array_size(place->value);
    if (size < least || size > most)
        return place_invalid(error, place, "must have %zu to %zu items", least, most);
    return (int)size;
}

int place_text(const struct place *place, char *ret_text, size_t size, struct error *error) {
    const char *text = json_string_value(place->value);
    if (!text)
        return wrong_shape(place, "a string", error);

    for (size_t i = 0; i < json_string_length(place->value); i++)
        if (iscntrl((unsigned char)text[i]))
            return place_invalid(error, place, "has a control character");
    if (!*text || !text_copy(ret_text, size, text))
        return place_invalid(error, place, "must be 1 to %zu bytes", size - 1);
    return 0;
}

int place_optional_text(const struct place *place, size_t max, char **ret_text,
                        struct error *error) {
    AUTO_FREE char *text = NULL;
    if (place->value) {
        text = NEW_ARRAY(char, max + 1);
        TRY(place_text(place, text, max + 1, error));
    }
    *ret_text = text_duplicate(text);
    return 0;
}

int place_string(const struct place *place, const char **ret_text, struct error *error) {
    const char *text = json_string_value(place->value);
    if (!text)
        return wrong_shape(place, "a string", error);
    if (strlen(text) != json_string_length(place->value))
        return place_invalid(error, place, "has a NUL");
    *ret_text = text;
    return 0;
}

int place_word(const struct place *place, const char *const *words, size_t count,
               struct error *error) {
    const char *text = json_string_value(place->value);
    if (!text)
        return wrong_shape(place, "a string", error);

    AUTO(buffer_clear) struct buffer choices = BUFFER_WITH_LIMIT(ERROR_MESSAGE_SIZE);
    for (size_t i = 0; i < count; i++) {
        if (!words[i])
            continue;
        if (text_equal(words[i], text) && strlen(text) == json_string_length(place->value))
            return (int)i;
        buffer_append_format(&choices, "%s\"%s\"", choices.length > 0 ? " or " : "", words[i]);
    }
    return place_invalid(error, place, "must be %s", buffer_text(&choices));
}

int place_boolean(const struct place *place, bool *ret_value, struct error *error) {
    if (!place->value)
        return 0;
    if (!json_is_boolean(place->value))
        return wrong_shape(place, "true or false", error);
    *ret_value = json_is_true(place->value);
    return 0;
}

int place_integer(const struct place *place, int64_t least, int64_t most, int64_t *ret_value,
                  struct error *error) {
    if (!place->value)
        return 0;
    if (!json_is_integer(place->value))
        return wrong_shape(place, "an integer", error);

    int64_t value = json_integer_value(place->value);
    if (value < least || value > most)
        return place_invalid(error, place, "must be %" PRId64 " to %" PRId64, least, most);
    *ret_value = value;
    return 0;
}

int place_port(const struct place *place, uint16_t *ret_port, struct error *error) {
    int64_t port = *ret_port;
    TRY(place_integer(place, 1, UINT16_MAX, &port, error));
    *ret_port = (uint16_t)port;
    return 0;
}
