#include "model/template.h"

#include "base/text.h"
#include "model/field.h"

#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define DIGEST_DIGITS_MIN 12

int template_name_check(const char *name, const char *field, struct error *error) {
    size_t length = strspn(name, WORD ".-");
    if (length == 0 || length > TEMPLATE_NAME_MAX || name[length] || text_equal(name, ".") ||
        text_equal(name, ".."))
        return field_invalid(error, field,
                             "must have a name of 1 to %d letters, digits, '.', '_' or '-'",
                             TEMPLATE_NAME_MAX);
    return 0;
}

int template_tag_check(const char *tag, const char *field, struct error *error) {
    size_t length = strspn(tag, WORD ".-");
    if (strspn(tag, WORD) == 0 || length > TEMPLATE_TAG_MAX || tag[length])
        return field_invalid(error, field,
                             "must have a tag of 1 to %d letters, digits, '.', '_' or '-' that "
                             "does not start with '.' or '-'",
                             TEMPLATE_TAG_MAX);
    return 0;
}

int template_reference_parse(const char *text, struct template_reference *ret_reference,
                             struct error *error) {
    struct template_reference reference = {0};
    if (strlen(text) > TEMPLATE_REFERENCE_MAX)
        return field_invalid(error, "template", "is over %d bytes", TEMPLATE_REFERENCE_MAX);

    const char *rest = text + strcspn(text, ":@");
    AUTO_FREE char *name = text_from_bytes(text, (size_t)(rest - text));
    TRY(template_name_check(name, "template", error));
    text_copy(reference.name, sizeof reference.name, name);

    if (*rest == '@') {
        const char *digits = text_after(rest, "@sha256:") ?: "";
        if (strlen(digits) < DIGEST_DIGITS_MIN || !hex_is_valid(digits, strlen(digits)) ||
            !text_copy(reference.digest.text, sizeof reference.digest.text, digits))
            return field_invalid(error, "template",
                                 "must have \"sha256:\" and 12 to 64 lowercase hex digits after @");
    } else {
        const char *tag = *rest ? rest + 1 : TEMPLATE_DEFAULT_TAG;
        TRY(template_tag_check(tag, "template", error));
        text_copy(reference.tag, sizeof reference.tag, tag);
    }

    *ret_reference = reference;
    return 0;
}
