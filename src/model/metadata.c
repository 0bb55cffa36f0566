#include "model/metadata.h"

#include <string.h>

#include "model/field.h"

#define ENTRIES_MAX 64
#define KEY_LENGTH_MAX 128
#define VALUE_LENGTH_MAX 1024
#define TOTAL_MAX 16384

/* Returns what the entry counts towards the total. */
static int check_entry(const char *key, const json_t *value, struct error *error) {
    if (!*key || strlen(key) > KEY_LENGTH_MAX)
        return field_invalid(error, "metadata", "keys must be 1 to %d bytes", KEY_LENGTH_MAX);
    if (json_is_integer(value) || json_is_boolean(value))
        return (int)(strlen(key) + sizeof(int64_t));
    if (!json_is_string(value))
        return field_wrong_shape(error, "metadata",
                                 "must have a string, an integer or a boolean for \"%s\"", key);

    size_t length = json_string_length(value);
    if (length > VALUE_LENGTH_MAX)
        return field_invalid(error, "metadata", "has over %d bytes in \"%s\"", VALUE_LENGTH_MAX,
                             key);
    if (strlen(json_string_value(value)) != length)
        return field_invalid(error, "metadata", "has a NUL in \"%s\"", key);
    return (int)(strlen(key) + length);
}

int metadata_from_json(json_t *object, char **ret_text, struct error *error) {
    if (!json_is_object(object))
        return field_wrong_shape(error, "metadata", "must be an object");
    if (json_object_size(object) > ENTRIES_MAX)
        return field_invalid(error, "metadata", "has over %d entries", ENTRIES_MAX);

    int total = 0;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value) {
        total += TRY(check_entry(key, value, error));
    }
    if (total > TOTAL_MAX)
        return field_invalid(error, "metadata", "has over %d bytes in all", TOTAL_MAX);

    *ret_text = json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS);
    return *ret_text ? 0 : error_set(error, ERROR_INTERNAL, "cannot encode the metadata");
}

json_t *metadata_as_texts(const char *text) {
    json_t *object = json_loads(text ?: "{}", 0, NULL);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value) {
        if (json_is_string(value))
            continue;
        AUTO_FREE char *written = json_dumps(value, JSON_ENCODE_ANY);
        json_object_set_new(object, key, json_string(written));
    }
    return object;
}
