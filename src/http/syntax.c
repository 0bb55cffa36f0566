#include "http/syntax.h"

#include <string.h>

bool http_header_is_safe(const char *name, const char *value) {
    static const char name_characters[] =
        "!#$%&'*+-.^_`|~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

    for (const uint8_t *byte = (const uint8_t *)value; *byte; byte++)
        if ((*byte < ' ' && *byte != '\t') || *byte == 0x7f)
            return false;
    return *name && !name[strspn(name, name_characters)];
}

void http_append_chunk(struct buffer *output, const void *bytes, size_t length, bool last) {
    if (length > 0) {
        buffer_append_format(output, "%zx\r\n", length);
        buffer_append(output, bytes, length);
        buffer_append_text(output, "\r\n");
    }
    if (last)
        buffer_append_text(output, "0\r\n\r\n");
}
