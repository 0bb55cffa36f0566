#include "api/json.h"

#include "base/text.h"
#include "model/field.h"

/* Needs no more of the syntax than where strings are: jansson refuses what is wrong with the rest.
 */
static int check_complexity(const struct buffer *body, struct error *error) {
    size_t depth = 0;
    size_t values = 0;
    bool in_string = false;

    for (size_t i = 0; i < body->length; i++) {
        uint8_t byte = body->data[i];
        if (byte == '"')
            in_string = !in_string;
        if (in_string) {
            i += byte == '\\';
            continue;
        }

        bool opens = byte == '{' || byte == '[';
        if (opens && ++depth > BODY_DEPTH_MAX)
            return error_set(error, ERROR_INVALID,
                             "the body's JSON is nested over %d deep, at byte %zu", BODY_DEPTH_MAX,
                             i + 1);
        if ((opens || byte == ',') && ++values > BODY_VALUES_MAX)
            return error_set(error, ERROR_INVALID,
                             "the body's JSON has over %d values, at byte %zu", BODY_VALUES_MAX,
                             i + 1);
        if ((byte == '}' || byte == ']') && depth > 0)
            depth--;
    }
    return 0;
}

int body_parse(const struct buffer *body, json_t **ret_object, struct error *error) {
    TRY(check_complexity(body, error));

    /* A body that was saved by an editor may start with a byte order mark. */
    const char *text = buffer_text(body);
    if (text_after(text, "\xff\xfe") || text_after(text, "\xfe\xff"))
        return error_set(error, ERROR_INVALID, "the body is UTF-16; send it as UTF-8");
    size_t mark = text_after(text, UTF8_BYTE_ORDER_MARK) ? strlen(UTF8_BYTE_ORDER_MARK) : 0;

    /* A NUL is let through so that the error about it can name the field. */
    json_error_t problem;
    AUTO(json_decref) json_t *value =
        json_loadb(text + mark, body->length - mark,
                   JSON_REJECT_DUPLICATES | JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    if (!value)
        return error_set(error, ERROR_INVALID,
                         "the body is not valid JSON, at line %d column %d: %s", problem.line,
                         problem.column, problem.text);
    if (!json_is_object(value))
        return field_wrong_shape(error, "body", "must be a JSON object");

    *ret_object = TAKE_POINTER(value);
    return 0;
}

json_t *body_member(const json_t *object, const char *field) {
    const char *dot = strrchr(field, '.');
    json_t *value = json_object_get(object, dot ? dot + 1 : field);
    return json_is_null(value) ? NULL : value;
}

int body_check_text(const json_t *value, const char *field, struct error *error) {
    if (!json_is_string(value))
        return field_wrong_shape(error, field, "must be a string");
    if (strlen(json_string_value(value)) != json_string_length(value))
        return field_invalid(error, field, "must not have a NUL");
    return 0;
}

int body_get_text(const json_t *object, const char *field, char **ret_text, struct error *error) {
    const json_t *value = body_member(object, field);
    if (!value)
        return 0;
    TRY(body_check_text(value, field, error));

    *ret_text = text_duplicate(json_string_value(value));
    return 1;
}

int body_get_integer(const json_t *object, const char *field, int64_t *ret_value,
                     struct error *error) {
    const json_t *value = body_member(object, field);
    if (!value)
        return 0;
    if (!json_is_integer(value))
        return field_wrong_shape(error, field, "must be an integer");

    *ret_value = json_integer_value(value);
    return 1;
}

int body_get_boolean(const json_t *object, const char *field, bool *ret_value,
                     struct error *error) {
    const json_t *value = body_member(object, field);
    if (!value)
        return 0;
    if (!json_is_boolean(value))
        return field_wrong_shape(error, field, "must be true or false");

    *ret_value = json_is_true(value);
    return 1;
}

int body_get_object(const json_t *object, const char *field, json_t **ret_object,
                    struct error *error) {
    json_t *value = body_member(object, field);
    if (!value)
        return 0;
    if (!json_is_object(value))
        return field_wrong_shape(error, field, "must be an object");

    *ret_object = value;
    return 1;
}

static int append_piece(const char *bytes, size_t length, void *buffer) {
    buffer_append(buffer, bytes, length);
    return 0;
}

void buffer_append_json(struct buffer *buffer, json_t *value) {
    if (json_dump_callback(value, append_piece, buffer, JSON_COMPACT) < 0)
        buffer->failed = true;
    json_decref(value);
}
