/* What a worker tells the cluster of itself. */
#include "base/text.h"
#include "control/cluster/internal.h"
#include "node/archives.h"
#include "node/pools.h"

static void add_pools(struct node *node, struct node_report *report) {
    AUTO_FREE struct pool_status *pools = NULL;
    size_t count = node_list_pools(node, &pools);
    for (size_t i = 0; i < count && report->pool_count < REPORT_POOLS_MAX; i++) {
        if (pools[i].ready == 0)
            continue;
        struct reported_pool *pool = &report->pools[report->pool_count++];
        text_copy(pool->release, sizeof pool->release, pools[i].order.release.digest.text);
        pool->resources = pools[i].order.resources;
        pool->ready = (int)pools[i].ready;
    }
}

static void add_releases(struct cluster *cluster, struct node_report *report) {
    LOCK_SCOPE(&cluster->lock);
    report->release_count = MIN(cluster->releases.count, REPORT_RELEASES_MAX);
    for (size_t i = 0; i < report->release_count; i++)
        text_copy(report->releases[i], RELEASE_HINT_SIZE, cluster->releases.items[i]);
}

void report_make(struct control *control, struct node_report *ret_report) {
    *ret_report = (struct node_report){0};
    if (control->phase == CONTROL_STARTING)
        return;

    struct node_capacity capacity = node_capacity(control->node);
    struct node_report *report = ret_report;
    report->ready = control->phase == CONTROL_READY;
    text_copy(report->platform, sizeof report->platform, capacity.platform);
    text_copy(report->runtime, sizeof report->runtime, capacity.runtime);
    text_copy(report->accelerator, sizeof report->accelerator, capacity.accelerator);
    report->cpus = capacity.cpus;
    report->vms = capacity.vms;
    report->memory_mib = (int64_t)capacity.memory.promisable_mib;
    report->promised_mib = (int64_t)capacity.memory.promised_mib;
    report->spare_mib = (int64_t)capacity.memory.spare_mib;
    report->operations = queue_count_jobs(control);
    report->short_of_disk = node_is_short_of_disk(control->node);
    add_pools(control->node, report);
    add_releases(control->cluster, report);
}

int report_note_releases(struct control *control, struct error *error) {
    AUTO(text_list_clear) struct text_list releases = {0};
    TRY(node_list_releases(control->node, &releases, error));

    LOCK_SCOPE(&control->cluster->lock);
    text_list_clear(&control->cluster->releases);
    control->cluster->releases = TAKE_STRUCT(releases);
    return 0;
}
