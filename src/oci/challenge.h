/* How a registry asks to be authenticated to: the WWW-Authenticate header. */
#pragma once

#include "base/macros.h"

enum challenge_kind {
    CHALLENGE_NONE,
    CHALLENGE_BASIC,
    CHALLENGE_BEARER,
};

/* Zeroed, it asks for nothing. */
struct challenge {
    enum challenge_kind kind;
    char *realm;   /* of BEARER: the token service's URL; may be NULL */
    char *service; /* may be NULL */
};

/* Call it with each such header. Of all the challenges in them, it keeps the best that it knows. */
void challenge_read(struct challenge *challenge, const char *header);

void challenge_clear(struct challenge *challenge);
DEFINE_AUTO_VALUE(struct challenge, challenge_clear)
