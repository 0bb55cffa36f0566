/* Templates, and the references by which requests name them. What one holds is in release.h, and
 * its struct image_config in image_config.h. */
#pragma once

#include "base/crypto.h"

#define TEMPLATE_REFERENCE_MAX 384
#define TEMPLATE_NAME_MAX 255
#define TEMPLATE_TAG_MAX 128
#define TEMPLATE_DEFAULT_TAG "latest"
#define SEED_TEMPLATE "seed"

/* "name", "name:tag" or "name@sha256:<12 to 64 hex digits>". One of tag and digest is empty. */
struct template_reference {
    char name[TEMPLATE_NAME_MAX + 1];
    char tag[TEMPLATE_TAG_MAX + 1];
    struct digest digest; /* may be only its start */
};

int template_reference_parse(const char *text, struct template_reference *ret_reference,
                             struct error *error);

/* Each is ERROR_INVALID, naming `field`, unless the text could stand in a reference. */
int template_name_check(const char *name, const char *field, struct error *error);
int template_tag_check(const char *tag, const char *field, struct error *error);

/* What a reference resolves to. It never changes. */
struct template_release {
    struct digest digest; /* of its manifest; see release.h */
    char user[257];       /* whom commands run as unless they say otherwise */
};
