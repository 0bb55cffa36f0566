#include "control/cluster/releases.h"

#include "control/internal.h"
#include "node/archives.h"
#include "store/template_keys.h"

int cluster_fetch_release(struct control *control, const struct template_release *release,
                          struct error *error) {
    return control->cluster ? node_fetch_release(control->node, template_owner(), release, error)
                            : 0;
}

int cluster_fetch_snapshot(struct control *control, const struct snapshot_id *id,
                           struct error *error) {
    return control->cluster ? node_fetch_snapshot(control->node, template_owner(), id, error) : 0;
}

int cluster_store_release(struct control *control, const struct template_release *release,
                          struct error *error) {
    if (!control->cluster)
        return 0;
    return error_wrap(node_store_release(control->node, template_owner(), release, error), error,
                      "storing the release");
}
