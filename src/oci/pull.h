/* Fetching an image from a registry into a store of blobs.
 *
 * A tenant chooses the registry, and the registry chooses where tokens and layers come from, so
 * every request is held to oci/access.h. The password goes only to the registry and to the token
 * service that it names; a token goes only to the registry. Neither is ever part of an error. */
#pragma once

#include "blob/blob.h"
#include "oci/access.h"
#include "oci/image.h"

#define PULL_PATIENCE (2 * HOUR)

struct pull_progress {
    const struct image *image; /* complete, but for the bytes of its layers */
    size_t layer;              /* an index into them */
    uint64_t received;         /* of that layer */
    bool is_done;              /* it is in the store */
    bool was_stored;           /* it was there already */
};

struct pull {
    struct image_reference reference;
    const char *username; /* both NULL for none */
    const char *password;

    const struct blobs *blobs;
    int cancel_fd; /* when readable, the pull ends with ERROR_INTERRUPTED; -1 for none */

    /* Both are optional, and their failure is the pull's. `admit` is called once, before any layer
     * is looked for: the place to check for room, and to keep the layers from being collected.
     * `report` is called as each layer begins and ends, and at most once a second between. */
    int (*admit)(void *context, const struct image *image, struct error *error);
    int (*report)(void *context, const struct pull_progress *progress, struct error *error);

    /* Optional. Returns whether a layer that is in the store may be taken from there. If not it is
     * fetched all the same, since a manifest can name any digest. */
    int (*may_reuse)(void *context, const struct digest *layer, struct error *error);
    void *context;
};

/* On success each layer is a durable blob whose digest and size were checked. Pulls may run side by
 * side, even of one image. `ret_image` starts zeroed, and needs clearing either way.
 *   ERROR_NOT_FOUND     no such image, or none for this host's platform
 *   ERROR_UNAUTHORIZED  the registry wants credentials, or other ones
 *   ERROR_FORBIDDEN     an address may not be dialled
 *   ERROR_PROTOCOL      among others, bytes that do not match their digest */
int pull_image(const struct registry_access *access, const struct pull *pull,
               struct image *ret_image, struct error *error);
