#include "model/template.h"

#include "base/text.h"
#include "model/field.h"

#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define DIGEST_DIGITS_MIN 12

int template_reference_parse(const char *text, struct template_reference *ret_reference,
                             struct error *error) {
    struct template_reference reference = {0};
    if (strlen(text) > TEMPLATE_REFERENCE_MAX)
        return field_invalid(error, "template", "is over %d bytes", TEMPLATE_REFERENCE_MAX);

    size_t length = strspn(text, WORD ".-");
    const char *rest = text + length;
    if (length <= TEMPLATE_NAME_MAX)
        memcpy(reference.name, text, length);
    if (!*reference.name || text_equal(reference.name, ".") || text_equal(reference.name, "..") ||
        !strchr(":@", *rest))
        return field_invalid(error, "template",
                             "must have a name of 1 to %d letters, digits, '.', '_' or '-'",
                             TEMPLATE_NAME_MAX);

    if (*rest == '@') {
        const char *digits = text_after(rest, "@sha256:") ?: "";
        if (strlen(digits) < DIGEST_DIGITS_MIN || !hex_is_valid(digits, strlen(digits)) ||
            !text_copy(reference.digest.text, sizeof reference.digest.text, digits))
            return field_invalid(error, "template",
                                 "must have \"sha256:\" and 12 to 64 lowercase hex digits after @");
    } else {
        const char *tag = *rest ? rest + 1 : "latest";
        if (strspn(tag, WORD) == 0 || tag[strspn(tag, WORD ".-")] != '\0' ||
            !text_copy(reference.tag, sizeof reference.tag, tag))
            return field_invalid(error, "template",
                                 "must have a tag of 1 to %d letters, digits, '.', '_' or '-' that "
                                 "does not start with '.' or '-'",
                                 TEMPLATE_TAG_MAX);
    }

    *ret_reference = reference;
    return 0;
}
