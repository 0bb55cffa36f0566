/* What an image is made of, and the three JSON documents that say so: an index names a manifest for
 * each platform, and a manifest names the layers and the configuration. Both the OCI's forms and
 * Docker's second are read. Nothing here looks inside a layer. */
#pragma once

#include "base/json.h"
#include "oci/reference.h"

#define IMAGE_DOCUMENT_SIZE_MAX (4 * MIB)
#define IMAGE_LAYERS_MAX 128
#define IMAGE_SIZE_MAX ((uint64_t)64 << 30) /* of all its layers, as they are stored */

/* How one document names another, or a layer. */
struct image_part {
    struct digest digest;
    uint64_t size;
};

/* A tar, which may be compressed with gzip or zstd. */
struct image_layer {
    struct digest digest; /* of the bytes as they are stored, and so the name of its blob */
    uint64_t size;
    struct digest diff_id; /* what the image claims of the plain tar; checked by whoever unpacks */
};

/* Zeroed, it is empty. Its texts are UTF-8. */
struct image {
    struct digest digest;       /* of its manifest; empty if it came without one */
    struct image_layer *layers; /* the lowest first */
    size_t layer_count;

    struct text_list environment; /* "NAME=value", each name once */
    char *working_directory;      /* NULL if it has none */
    char *user;                   /* "USER" or "USER:GROUP", by name or number; NULL if none */
    struct text_list shell;       /* empty for the usual one */
    bool has_triggers;            /* ONBUILD, which Berth does not run */
};

void image_clear(struct image *image);
DEFINE_AUTO_VALUE(struct image, image_clear)

/* This host's, as images name it: "amd64" or "arm64". */
const char *image_host_architecture(void);

/* Where documents come from. */
struct image_source {
    /* Appends the bytes of a manifest or an index, or else of a configuration. The caller checks
     * them against `part`. */
    int (*read)(void *context, const struct image_part *part, bool is_manifest,
                struct buffer *content, struct error *error);
    void *context;
    const char *architecture;
};

/* Goes from the bytes of an index or a manifest to the image for Linux on the source's
 * architecture. If there is none, the error lists the platforms that there are. `ret_image` starts
 * zeroed, and needs clearing either way. */
int image_resolve(const struct image_source *source, const struct buffer *document,
                  struct image *ret_image, struct error *error);

/* For an image that has no manifest: makes its layers, which the caller fills in, and then reads
 * its configuration. */
int image_make_layers(struct image *image, size_t count, struct error *error);
int image_configure(struct image *image, const struct buffer *configuration,
                    const char *architecture, struct error *error);
