#include "cli/text/user_json.h"

#include "cli/text/user_text.h"

int user_json_read(const char *path, json_t **ret_object, struct error *error) {
    AUTO_FREE char *text = NULL;
    TRY(user_text_read(path, &text, error));

    json_error_t problem;
    json_auto_t *object = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    if (!object) {
        bool encoding = json_error_code(&problem) == json_error_invalid_utf8;
        return error_set(error, ERROR_INVALID, "%s, line %d, column %d: %s%s", path, problem.line,
                         problem.column, problem.text, encoding ? "; save it as UTF-8" : "");
    }
    if (!json_is_object(object))
        return error_set(error, ERROR_INVALID, "%s must hold an object, not an array", path);

    *ret_object = TAKE_POINTER(object);
    return 0;
}
