#include "cli/text/user_json.h"

#include "base/text.h"
#include "base/user_text.h"

/* Text copied from a page is often indented with spaces that JSON does not know. */
static void make_spaces_plain(char *text) {
    bool in_string = false;
    char *to = text;
    for (const char *at = text; *at;) {
        size_t size = in_string ? 0 : user_text_space_at(at);
        if (size > 1) {
            *to++ = ' ';
            at += size;
            continue;
        }
        if (in_string && *at == '\\' && at[1])
            *to++ = *at++;
        else if (*at == '"')
            in_string = !in_string;
        *to++ = *at++;
    }
    *to = '\0';
}

int user_json_read_text(const char *path, char **ret_text, struct error *error) {
    TRY(user_text_read(path, ret_text, error));
    make_spaces_plain(*ret_text);
    return 0;
}

static const char *advice_for(const json_error_t *problem) {
    if (json_error_code(problem) == json_error_invalid_utf8)
        return "; save it as UTF-8";
    if (strstr(problem->text, "near '\u201c'") || strstr(problem->text, "near '''"))
        return "; JSON has only straight double quotes";
    if (strstr(problem->text, "near '/'") || strstr(problem->text, "near '#'"))
        return "; JSON has no comments";
    if (strstr(problem->text, "'}' expected near '}'") || strstr(problem->text, "token near ']'"))
        return "; JSON has no comma after a last item";
    return "";
}

int user_json_read(const char *path, json_t **ret_object, struct error *error) {
    AUTO_FREE char *text = NULL;
    TRY(user_json_read_text(path, &text, error));

    json_error_t problem;
    json_auto_t *object = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    if (!object)
        return error_set(error, ERROR_INVALID, "%s, line %d, column %d: %s%s", path, problem.line,
                         problem.column, problem.text, advice_for(&problem));
    if (!json_is_object(object))
        return error_set(error, ERROR_INVALID, "%s must hold an object, not an array", path);

    *ret_object = TAKE_POINTER(object);
    return 0;
}
