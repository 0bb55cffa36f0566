/* The archive of one copy step. */
#pragma once

#include "cli/template/selection.h"
#include "cli/template/uploads.h"

/* Its bytes depend only on the files' names, contents, permissions and links' targets. So a fresh
 * checkout gives the same digest, and finds the step in the cache. */
int pack_selection(const struct context *context, const struct selection *selection,
                   struct uploads *uploads, struct piece *ret_piece, struct error *error);
