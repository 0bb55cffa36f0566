/* Templates' releases, as a host has them: a manifest, a disk, and the bases made from them. */
#pragma once

#include "model/catalog.h"
#include "model/release.h"
#include "node/apps.h"

struct node;

/* `ret_contents` needs clearing either way. */
int node_read_release(struct node *node, const struct template_release *release,
                      struct release_contents *ret_contents, struct error *error);

/* Keeps the manifest durably. It goes at the next collection, unless that is told of it. */
int node_add_release(struct node *node, const struct release_contents *contents,
                     struct template_release *ret_release, struct error *error);

/* Makes its base of that size, unless there is one. That starts its apps, and may fail as they do.
 */
int node_ensure_base(struct node *node, const struct template_release *release,
                     struct resources size, const struct observer *observer, struct error *error);

/* Only once the node is prepared. */
int node_describe_release(struct node *node, const struct template_release *release,
                          struct release_facts *ret_facts, struct error *error);

/* What is still wanted, beyond what the machines on this host name. */
struct wanted {
    struct text_list releases; /* the digests of all that any record names */
    struct text_list tagged;
    int64_t uploads_since; /* on the wall clock */
};

/* Removes the other manifests, bases, uploads and blobs. No build may run meanwhile, since nothing
 * names what it has made so far. Returns 1 if some stay only for a recent transfer's sake. */
int node_collect_releases(struct node *node, const struct wanted *wanted, struct error *error);
