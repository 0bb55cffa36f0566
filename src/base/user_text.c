#include "base/user_text.h"

#include <iconv.h>

#include "base/file.h"
#include "base/text.h"

static bool starts_with(const struct buffer *content, const char *mark) {
    return text_after(buffer_text(content), mark) != NULL;
}

static int convert_from_utf16(const char *path, struct buffer *content, struct error *error) {
    AUTO(buffer_clear) struct buffer converted = BUFFER_WITH_LIMIT(2 * content->length);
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

/* A carriage return ends a line by itself only in a file that has no line feed. */
static void unify_line_ends(struct buffer *content) {
    bool has_line_feeds = strchr(buffer_text(content), '\n');
    size_t kept = 0;
    for (size_t i = 0; i < content->length; i++) {
        uint8_t byte = content->data[i];
        if (byte == '\n')
            while (kept > 0 && content->data[kept - 1] == '\r')
                kept--;
        content->data[kept++] = byte == '\r' && !has_line_feeds ? '\n' : byte;
    }
    if (kept < content->length)
        content->data[kept] = '\0';
    content->length = kept;
}

int user_text_decode(const char *path, struct buffer *content, struct error *error) {
    if (starts_with(content, "\xff\xfe") || starts_with(content, "\xfe\xff"))
        TRY(convert_from_utf16(path, content, error));
    if (starts_with(content, UTF8_BYTE_ORDER_MARK))
        buffer_consume(content, strlen(UTF8_BYTE_ORDER_MARK));
    if (strlen(buffer_text(content)) != content->length)
        return error_set(error, ERROR_INVALID, "%s has a NUL character; save it as UTF-8", path);
    unify_line_ends(content);
    return 0;
}

int user_text_read(const char *path, char **ret_text, struct error *error) {
    AUTO(buffer_clear) struct buffer content = BUFFER_WITH_LIMIT(USER_TEXT_SIZE_MAX);
    TRY(file_read(AT_FDCWD, path, &content, error));
    TRY(user_text_decode(path, &content, error));
    *ret_text = text_duplicate(buffer_text(&content));
    return 0;
}

static const char *const spaces[] = {
    " ",      "\t",     "\r",     "\n",     "\f",     "\v",     "\u00a0", "\u2002", "\u2003",
    "\u2007", "\u2009", "\u200b", "\u200e", "\u200f", "\u202f", "\u2060", "\u3000", "\ufeff",
};

size_t user_text_space_at(const char *text) {
    for (size_t i = 0; i < ARRAY_SIZE(spaces); i++)
        if (text_after(text, spaces[i]))
            return strlen(spaces[i]);
    return 0;
}

size_t user_text_space_before(const char *text, const char *end) {
    for (size_t size = 1; size <= MIN((size_t)(end - text), strlen("\ufeff")); size++)
        if (user_text_space_at(end - size) == size)
            return size;
    return 0;
}

char *user_text_trim(char *text) {
    for (size_t size; (size = user_text_space_at(text)) > 0;)
        text += size;
    char *end = text + strlen(text);
    for (size_t size; (size = user_text_space_before(text, end)) > 0;)
        end -= size;
    *end = '\0';
    return text;
}
