#include "model/host_name.h"

#include "base/text.h"

#define LABEL_LENGTH_MAX 63
#define DIGITS "0123456789"

/* As inet_aton() reads one: decimal, octal or hexadecimal. */
static bool is_number(const char *label) {
    const char *hexadecimal = text_after(label, "0x");
    return hexadecimal ? !hexadecimal[strspn(hexadecimal, DIGITS "abcdef")]
                       : !label[strspn(label, DIGITS)];
}

bool host_name_parse(const char *bytes, size_t length, struct host_name *ret_name) {
    if (length > 0 && bytes[length - 1] == '.')
        length--;
    if (length > HOST_NAME_LENGTH_MAX || memchr(bytes, '\0', length))
        return false;

    struct host_name name = {{0}};
    for (size_t i = 0; i < length; i++)
        name.text[i] = (char)(bytes[i] >= 'A' && bytes[i] <= 'Z' ? bytes[i] - 'A' + 'a' : bytes[i]);

    const char *label = name.text;
    for (;;) {
        size_t size = strspn(label, "abcdefghijklmnopqrstuvwxyz-_" DIGITS);
        if (size == 0 || size > LABEL_LENGTH_MAX || (label[size] && label[size] != '.'))
            return false;
        if (!label[size])
            break;
        label += size + 1;
    }
    if (label == name.text || is_number(label))
        return false;

    *ret_name = name;
    return true;
}

bool host_name_equal(const struct host_name *a, const struct host_name *b) {
    return text_equal(a->text, b->text);
}

bool host_name_is_below(const struct host_name *name, const struct host_name *parent) {
    for (const char *dot = name->text; (dot = strchr(dot, '.')); dot++)
        if (text_equal(dot + 1, parent->text))
            return true;
    return false;
}
