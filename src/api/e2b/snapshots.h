/* E2B counts snapshots among templates. One is known by its id, or by "name:tag", which is its
 * label and stands for the newest that has it. A template wins over a snapshot of its name. */
#pragma once

#include "api/call.h"

/* Returns whether `reference` names a snapshot, and gives it. */
int e2b_find_snapshot(const struct api_call *call, const char *reference,
                      struct snapshot *ret_snapshot, struct error *error);

/* Returns whether there was any. A name takes all the snapshots that have it, under any tag if it
 * gives none. */
int e2b_delete_snapshots(const struct api_call *call, const char *reference, struct error *error);
