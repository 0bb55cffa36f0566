#include "base/json.h"

#include "base/text.h"

int json_file_read(int directory, const char *path, json_t **ret_value, struct error *error) {
    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(MIB);
    struct error failure;
    if (file_read(directory, path, &text, &failure) < 0)
        return failure.system_errno == ENOENT
                   ? error_set(error, ERROR_NOT_FOUND, "%s is missing", path)
                   : error_copy(error, &failure);

    json_error_t cause;
    *ret_value = json_loadb(buffer_text(&text), text.length, 0, &cause);
    if (!*ret_value)
        return error_set(error, ERROR_INVALID, "%s is damaged: %s", path, cause.text);
    return 0;
}

int json_file_write(int directory, const char *name, const json_t *value,
                    enum file_durability durability, struct error *error) {
    AUTO_FREE char *text = value ? json_dumps(value, JSON_INDENT(2)) : NULL;
    if (!text)
        return error_set(error, ERROR_INTERNAL, "cannot encode %s", name);
    return file_replace(directory, name, text, strlen(text), 0600, durability, error);
}

json_t *json_from_text_list(const struct text_list *list) {
    json_auto_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        if (json_array_append_new(array, json_string(list->items[i])) < 0)
            return NULL;
    return TAKE_POINTER(array);
}

bool json_to_text_list(const json_t *array, struct text_list *list) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (!text)
            return false;
        text_list_add(list, text);
    }
    return json_is_array(array);
}

bool json_copy_text(const json_t *object, const char *key, char *ret_text, size_t size) {
    const char *text = json_string_value(json_object_get(object, key));
    return text && text_copy(ret_text, size, text);
}
