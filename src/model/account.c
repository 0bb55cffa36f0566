#include "model/account.h"

#include <ctype.h>

#include "base/text.h"
#include "model/field.h"

const char *const role_names[] = {[ROLE_MEMBER] = "member", [ROLE_ADMIN] = "organization_admin"};
const char *const surface_names[] = {[SURFACE_NATIVE] = "native", [SURFACE_E2B] = "ecw"};

bool organisation_is_managing(const struct organisation_id *id) {
    return text_equal(id->text, MANAGING_ORGANISATION_TEXT);
}

bool caller_is_operator(const struct caller *caller) {
    return caller->role == ROLE_ADMIN && organisation_is_managing(&caller->organisation);
}

int slug_check(const char *text, const char *field, struct error *error) {
    size_t length = strlen(text);
    if (length == 0 || strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-") != length ||
        text[0] == '-' || text[length - 1] == '-')
        return field_invalid(error, field,
                             "must be lowercase letters and digits, with hyphens only inside");

    struct organisation_id id;
    if (organisation_id_parse(text, &id, NULL) >= 0)
        return field_invalid(error, field, "must not look like an id");
    return 0;
}

int colour_check(const char *text, const char *field, struct error *error) {
    size_t length = strlen(text);
    if (text[0] != '#' || (length != 4 && length != 7) ||
        strspn(text + 1, "0123456789abcdefABCDEF") != length - 1)
        return field_invalid(error, field, "must be a colour such as #1a2b3c");
    return 0;
}

int logo_url_check(const char *text, const char *field, struct error *error) {
    const char *rest = text_after(text, "https://") ?: text_after(text, "http://");
    bool valid = rest && strcspn(rest, "/?#") > 0;
    for (const char *c = text; valid && *c; c++)
        valid = isgraph((unsigned char)*c) && !strchr("\"<>\\", *c);
    return valid ? 0 : field_invalid(error, field, "must be an http or https URL, in ASCII");
}

int password_check(const char *text, size_t length, const char *field, struct error *error) {
    if (length < PASSWORD_LENGTH_MIN || length > PASSWORD_LENGTH_MAX)
        return field_invalid(error, field, "must be %d to %d bytes", PASSWORD_LENGTH_MIN,
                             PASSWORD_LENGTH_MAX);
    if (memchr(text, '\0', length) || !utf8_is_valid(text, length))
        return field_invalid(error, field, "must be UTF-8 without a NUL");
    return 0;
}

int email_normalize(char *text, const char *field, struct error *error) {
    const char *at = strchr(text, '@');
    if (!at || at == text || !at[1] || strchr(at + 1, '@') || strchr(text, ' '))
        return field_invalid(error, field, "must be an address such as ada@example.com");

    for (char *c = text; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c = (char)(*c - 'A' + 'a');
    return 0;
}
