/* The names of images in registries: "[REGISTRY/]REPOSITORY[:TAG][@sha256:DIGEST]". */
#pragma once

#include "base/crypto.h"

#define DOCKER_HUB "docker.io"
#define DOCKER_HUB_HOST "registry-1.docker.io" /* where it answers */
#define DIGEST_PREFIX "sha256:"

/* Every part is printable ASCII, and safe in a URL. */
struct image_reference {
    char registry[262];   /* "HOST" or "HOST:PORT", in lowercase */
    char repository[256]; /* "library/python" */
    char tag[129];        /* empty only if there is a digest */
    struct digest digest; /* may be empty; if not, it decides */
};

struct image_reference_text {
    char text[sizeof(struct image_reference) + sizeof DIGEST_PREFIX];
};

/* Short names are completed as Docker does it: "python" is "docker.io/library/python:latest". */
int image_reference_parse(const char *text, struct image_reference *ret_reference,
                          struct error *error);
struct image_reference_text image_reference_format(const struct image_reference *reference);

/* "HOST" or "HOST:PORT" alone, in the form of the member above. */
bool image_registry_parse(const char *text, struct image_reference *ret_reference);

/* "sha256:" and 64 lowercase hex digits. `text` may be NULL. */
bool image_digest_parse(const char *text, struct digest *ret_digest);
