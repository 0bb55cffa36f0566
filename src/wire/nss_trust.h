/* Gives a guest the authority in the form that NSS reads. It comes once, after TRUST. */
#pragma once

#include "wire/schema.h"

#define WIRE_NSS_STORE_MAX (64 * KIB)

struct wire_nss_trust {
    struct wire_bytes store; /* a cert9.db */
};

extern const struct schema nss_trust_schema;
