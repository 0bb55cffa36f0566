/* Templates, and the references by which requests name them. */
#pragma once

#include "base/crypto.h"

#define TEMPLATE_REFERENCE_MAX 384
#define TEMPLATE_NAME_MAX 255
#define TEMPLATE_TAG_MAX 128

/* "name", "name:tag" or "name@sha256:<12 to 64 hex digits>". One of tag and digest is empty. */
struct template_reference {
    char name[TEMPLATE_NAME_MAX + 1];
    char tag[TEMPLATE_TAG_MAX + 1];
    struct digest digest; /* may be only its start */
};

int template_reference_parse(const char *text, struct template_reference *ret_reference,
                             struct error *error);

/* What a reference resolves to. It never changes. */
struct template_release {
    struct digest digest; /* of its read-only disk */
    char user[257];       /* whom commands run as unless they say otherwise */
};
