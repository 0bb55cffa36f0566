#include "cli/user_json.h"

#include <iconv.h>

#include "base/file.h"
#include "base/text.h"

#define FILE_SIZE_MAX MIB

static bool starts_with(const struct buffer *content, const char *mark) {
    return text_after(buffer_text(content), mark) != NULL;
}

static int convert_from_utf16(const char *path, struct buffer *content, struct error *error) {
    AUTO(buffer_clear) struct buffer converted = BUFFER_WITH_LIMIT(2 * FILE_SIZE_MAX);
    size_t left = content->length;
    size_t room = 2 * left;
    char *from = (char *)content->data;
    char *to = (char *)buffer_reserve(&converted, room);

    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return error_system(error, "cannot read UTF-16 on this host; save %s as UTF-8", path);
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    if (left > 0)
        return error_set(error, ERROR_INVALID, "%s begins as UTF-16, but is not at byte %zu", path,
                         content->length - left + 1);

    buffer_commit(&converted, 2 * content->length - room);
    buffer_clear(content);
    *content = TAKE_STRUCT(converted);
    return 0;
}

int user_json_read(const char *path, json_t **ret_object, struct error *error) {
    AUTO(buffer_clear) struct buffer content = BUFFER_WITH_LIMIT(FILE_SIZE_MAX);
    TRY(file_read(AT_FDCWD, path, &content, error));
    if (starts_with(&content, "\xff\xfe") || starts_with(&content, "\xfe\xff"))
        TRY(convert_from_utf16(path, &content, error));
    if (starts_with(&content, UTF8_BYTE_ORDER_MARK))
        buffer_consume(&content, strlen(UTF8_BYTE_ORDER_MARK));
    if (strlen(buffer_text(&content)) != content.length)
        return error_set(error, ERROR_INVALID, "%s has a NUL character; save it as UTF-8", path);

    json_error_t problem;
    json_auto_t *object = json_loads(buffer_text(&content), JSON_REJECT_DUPLICATES, &problem);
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
