/* What a template's release is made of. The release's digest is that of its manifest, which names
 * the root disk and holds the configuration, so nothing in a release can change.
 *
 * The seed template has no manifest. Its digest is that of its disk. */
#pragma once

#include "model/image_config.h"
#include "model/organisation_id.h"
#include "model/template.h"

/* It owns its configuration. Zeroed, it can be cleared. */
struct release_contents {
    struct digest root; /* the blob that is its read-only disk */
    struct image_config config;

    /* Empty for the managing organisation. It keeps tenants' equal releases apart, and so their
     * bases, which hold what the apps made up as they started. */
    struct organisation_id tenant;
};

/* Gives the manifest, allocated. Equal contents give equal text. ERROR_INVALID if the configuration
 * is beyond the limits of image_config.h. */
int release_contents_encode(const struct release_contents *contents, char **ret_manifest,
                            struct error *error);

/* `ret_contents` needs clearing either way. */
int release_contents_decode(json_t *manifest, struct release_contents *ret_contents,
                            struct error *error);

void release_contents_clear(struct release_contents *contents);
DEFINE_AUTO_VALUE(struct release_contents, release_contents_clear)
