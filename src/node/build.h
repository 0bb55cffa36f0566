/* Building a template's disk from a recipe, in a builder VM.
 *
 * The server never looks into a layer, an archive or a filesystem: the builder does, and it is
 * jailed, counted and given a gateway like any sandbox. It lives in drafts/, so the next server
 * removes what a crash leaves. Steps that were taken before come from the folder build-cache/, and
 * a build that finds all of them there boots nothing and gives the same digest. */
#pragma once

#include "model/organisation_id.h"
#include "model/recipe.h"
#include "node/egress.h"
#include "node/node.h"

struct build_layer {
    struct digest blob;    /* a tar, which may be compressed with gzip or zstd */
    struct digest diff_id; /* what the plain tar's digest must be */
};

/* What a stage's origin was resolved to. It is zeroed for scratch, for an earlier stage, and for a
 * stage that is not needed. */
struct build_origin {
    struct digest root;               /* of a template: its disk */
    const struct build_layer *layers; /* of an image, the lowest first */
    size_t layer_count;

    /* Of a template, an image, or a snapshot's template. The snapshot is the recipe's. */
    const struct image_config *config;
    const struct text_list *shell; /* of an image; may be NULL */
};

/* The caller keeps every blob and snapshot that this names from being removed meanwhile. */
struct build_request {
    struct organisation_id owner; /* whose cache it uses */
    const struct recipe *recipe;
    const struct build_origin *origins; /* one for each stage */
    bool force;                         /* nothing is taken from the cache */
    const struct text_list *secrets;    /* "NAME=value", for env_refs; may be NULL */
    const struct egress_order *egress;  /* what steps may reach; zeroed for nothing */
    struct deadline deadline;           /* ERROR_TIMED_OUT once it has passed */
    int cancel_fd;                      /* ERROR_INTERRUPTED once it is readable; may be -1 */

    /* Each line is printable UTF-8 with no newline, and at most BUILD_LINE_MAX bytes. A step can
     * print any number of them. They include what the gateway refused. */
    void (*log)(void *context, const char *line);
    void *context;
};

#define BUILD_LINE_MAX 2048

struct build_result {
    struct digest root;         /* a durable blob; the origin's own if no step changed a file */
    struct image_config config; /* the caller's to clear, even after a failure */
};

/* Any number may run at once, each on its caller's thread. A step that fails is ERROR_PRECONDITION,
 * with its place, its command and the end of its output. No room for the builder is ERROR_CAPACITY.
 * `ret_result` starts zeroed. */
int node_build(struct node *node, const struct build_request *request,
               struct build_result *ret_result, struct error *error);
