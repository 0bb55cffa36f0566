#include "api/space/render_path.h"

#include "base/crypto.h"
#include "base/text.h"

#define UTF8_CHARACTER_MAX 4
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* 0 if the text does not start with a character. */
static size_t character_length(const char *text) {
    for (size_t length = 1; length <= strnlen(text, UTF8_CHARACTER_MAX); length++)
        if (utf8_is_valid(text, length))
            return length;
    return 0;
}

json_t *render_path(const char *path) {
    if (utf8_is_valid(path, strlen(path)))
        return json_string(path);

    AUTO(buffer_clear) struct buffer shown = BUFFER_WITH_LIMIT(3 * strlen(path));
    while (*path) {
        size_t length = character_length(path);
        if (length > 0)
            buffer_append(&shown, path, length);
        else
            buffer_append_text(&shown, REPLACEMENT_CHARACTER);
        path += MAX(length, 1);
    }
    return json_string(buffer_text(&shown));
}

json_t *render_path_base64(const char *path) {
    if (utf8_is_valid(path, strlen(path)))
        return NULL;

    AUTO(buffer_clear) struct buffer exact = BUFFER_WITH_LIMIT(2 * strlen(path) + 4);
    base64_encode(&exact, path, strlen(path));
    return json_string(buffer_text(&exact));
}

const char *file_type_name(enum file_type type) {
    static const char *const names[] = {
        [FILE_TYPE_REGULAR] = "file",
        [FILE_TYPE_DIRECTORY] = "directory",
        [FILE_TYPE_SYMLINK] = "symlink",
        [FILE_TYPE_OTHER] = "other",
    };
    return names[type];
}
