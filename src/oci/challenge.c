#include "oci/challenge.h"

#include "base/text.h"

#define BLANKS " \t"

void challenge_clear(struct challenge *challenge) {
    free(challenge->realm);
    free(challenge->service);
    *challenge = (struct challenge){0};
}

/* A token, or a quoted string. */
static char *take_value(const char **at) {
    const char *from = *at + strspn(*at, BLANKS);
    if (*from != '"') {
        size_t length = strcspn(from, "," BLANKS);
        *at = from + length;
        return text_from_bytes(from, length);
    }

    char *value = text_duplicate(++from);
    char *to = value;
    for (; *from && *from != '"'; from++) {
        from += from[0] == '\\' && from[1];
        *to++ = *from;
    }
    *to = '\0';
    *at = from + (*from == '"');
    return value;
}

void challenge_read(struct challenge *challenge, const char *header) {
    bool is_in_bearer = false;
    for (const char *at = header; *(at += strspn(at, "," BLANKS));) {
        size_t length = strcspn(at, "=," BLANKS);
        AUTO_FREE char *name = text_from_bytes(at, length);
        at += length + strspn(at + length, BLANKS);

        if (*at != '=') {
            is_in_bearer = strcasecmp(name, "Bearer") == 0 && challenge->kind != CHALLENGE_BEARER;
            if (is_in_bearer)
                challenge->kind = CHALLENGE_BEARER;
            else if (strcasecmp(name, "Basic") == 0 && challenge->kind == CHALLENGE_NONE)
                challenge->kind = CHALLENGE_BASIC;
            continue;
        }

        at++;
        AUTO_FREE char *value = take_value(&at);
        if (is_in_bearer && strcasecmp(name, "realm") == 0 && !challenge->realm)
            challenge->realm = TAKE_POINTER(value);
        else if (is_in_bearer && strcasecmp(name, "service") == 0 && !challenge->service)
            challenge->service = TAKE_POINTER(value);
    }
}
