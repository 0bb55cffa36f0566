/* What a sandbox takes of this host's disk. */
#pragma once

#include "node/node.h"

/* Its disk, and its saved memory if it has any. It fails if its files are not here. */
int node_measure_sandbox(struct node *node, const struct sandbox_id *id, uint64_t *ret_bytes,
                         struct error *error);
