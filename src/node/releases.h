/* Templates' releases, as a host has them: a manifest, a disk, and the bases made from them. */
#pragma once

#include "model/release.h"
#include "model/resources.h"

struct node;

/* `ret_contents` needs clearing either way. */
int node_read_release(struct node *node, const struct template_release *release,
                      struct release_contents *ret_contents, struct error *error);

/* Keeps the manifest durably. It goes at the next collection, unless that is told of it. */
int node_add_release(struct node *node, const struct release_contents *contents,
                     struct template_release *ret_release, struct error *error);
