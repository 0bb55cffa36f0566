/* Releases and snapshots for a build or a request. On a single host these do nothing. They work for
 * the scope's organisation. */
#pragma once

#include "control/control.h"

/* Before the node is asked about a release, or a snapshot, that may have been made elsewhere. */
int cluster_fetch_release(struct control *control, const struct template_release *release,
                          struct error *error);
int cluster_fetch_snapshot(struct control *control, const struct snapshot_id *id,
                           struct error *error);

/* Before it is published. */
int cluster_store_release(struct control *control, const struct template_release *release,
                          struct error *error);
