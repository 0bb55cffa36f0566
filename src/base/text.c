#include "base/text.h"

#include <ctype.h>
#include <stdio.h>

#include "base/memory.h"

const char *text_after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

char *text_format_list(const char *format, va_list arguments) {
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    return text;
}

char *text_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    return text;
}

unsigned text_index(const char *text, const char *const *names, unsigned count) {
    unsigned index = 0;
    while (index < count && !text_equal(names[index], text))
        index++;
    return index;
}

char *text_duplicate(const char *text) {
    return text ? text_from_bytes(text, strlen(text)) : NULL;
}

char *text_from_bytes(const void *bytes, size_t length) {
    char *text = NEW_ARRAY(char, length + 1);
    if (length > 0)
        memcpy(text, bytes, length);
    return text;
}

bool text_copy(char *target, size_t size, const char *source) {
    size_t length = strnlen(source, size - 1);
    bool whole = source[length] == '\0';
    memmove(target, source, length);
    target[length] = '\0';
    return whole;
}

char *text_trim(char *text) {
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

bool text_to_unsigned(const char *text, uint64_t max, uint64_t *ret_value) {
    uint64_t value = 0;
    if (*text == '\0')
        return false;

    for (; *text; text++) {
        if (*text < '0' || *text > '9' || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *text - '0', &value) || value > max)
            return false;
    }
    *ret_value = value;
    return true;
}

/* How long a character that starts with `lead` is; 0 if none can start with it. */
static size_t utf8_announced_length(uint8_t lead) {
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    if (lead < 0xe0)
        return 2;
    return lead < 0xf0 ? 3 : 4;
}

/* The length of the character at `bytes`; 0 if it is cut, overlong, a surrogate or too large. */
static size_t utf8_decode(const uint8_t *bytes, size_t available, uint32_t *ret_character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = utf8_announced_length(bytes[0]);
    if (length == 0 || length > available)
        return 0;

    uint32_t character = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    if (character < smallest[length] || character > 0x10ffff || (character & ~0x7ffU) == 0xd800)
        return 0;

    *ret_character = character;
    return length;
}

bool utf8_is_valid(const void *bytes, size_t length) {
    for (size_t at = 0; at < length;) {
        uint32_t character = 0;
        size_t step = utf8_decode((const uint8_t *)bytes + at, length - at, &character);
        if (step == 0)
            return false;
        at += step;
    }
    return true;
}

size_t utf8_incomplete_tail(const void *bytes, size_t length) {
    for (size_t tail = 1; tail <= MIN(length, 3); tail++) {
        uint8_t byte = ((const uint8_t *)bytes)[length - tail];
        if ((byte & 0xc0) != 0x80)
            return utf8_announced_length(byte) > tail ? tail : 0;
    }
    return 0;
}

void text_make_printable(char *text) {
    size_t length = strlen(text);
    for (size_t at = 0; at < length;) {
        uint32_t character = 0;
        size_t step = utf8_decode((const uint8_t *)text + at, length - at, &character);
        if (step == 0 || character < 0x20 || (character >= 0x7f && character < 0xa0))
            text[at++] = '?';
        else
            at += step;
    }
}

void hex_encode(const void *bytes, size_t length, char *ret_text) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = ((const uint8_t *)bytes)[i];
        ret_text[2 * i] = digits[byte >> 4];
        ret_text[2 * i + 1] = digits[byte & 0xf];
    }
    ret_text[2 * length] = '\0';
}

bool hex_is_valid(const char *text, size_t length) {
    return strspn(text, "0123456789abcdef") == length && text[length] == '\0';
}
