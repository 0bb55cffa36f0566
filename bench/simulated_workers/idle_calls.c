/* What a worker asks of its node and of the archive, and a simulated one has no work for: it has
 * the one release from the start, and no pools, gateways, snapshots or uploads. */
#include "node/archives.h"
#include "node/egress.h"
#include "node/owned_files.h"
#include "node/pools.h"
#include "node/releases.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* NOLINTBEGIN(misc-unused-parameters) */

void node_set_watch_hooks(struct node *node, const struct watch_hooks *hooks) {
}
void node_set_egress_hooks(struct node *node, const struct egress_hooks *hooks) {
}
void node_stop_watching(struct node *node) {
}
void node_order_pools(struct node *node, const struct pool_order *orders, size_t count) {
}

size_t node_list_pools(struct node *node, struct pool_status **ret_pools) {
    *ret_pools = NULL;
    return 0;
}

bool node_is_short_of_disk(const struct node *node) {
    return false;
}

bool node_reclaim_memory(const struct node *node) {
    return true;
}

int node_collect(struct node *node, struct error *error) {
    return 0;
}

int node_collect_releases(struct node *node, const struct wanted *wanted, struct error *error) {
    return 0;
}

int node_evict(struct node *node, struct error *error) {
    return 0;
}

int node_list_snapshots(struct node *node, struct text_list *ids, struct error *error) {
    return 0;
}

int node_list_volumes(struct node *node, struct text_list *ids, struct error *error) {
    return 0;
}

int node_list_file_owners(struct node *node, struct text_list *owners, struct error *error) {
    return 0;
}

int node_fetch_release(struct node *node, const struct organisation_id *organisation,
                       const struct template_release *release, struct error *error) {
    return 0;
}

int node_store_release(struct node *node, const struct organisation_id *organisation,
                       const struct template_release *release, struct error *error) {
    return 0;
}

int archive_has(struct archive *archive, const char *name, struct error *error) {
    return 1;
}

int archive_list(struct archive *archive, const char *prefix, int64_t older_than,
                 struct text_list *names, struct error *error) {
    return 0;
}

int archive_collect(struct archive *archive, int64_t grace, struct error *error) {
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */
