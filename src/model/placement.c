#include "model/placement.h"

#include "base/text.h"

/* Beyond this many operations for each CPU, they wait in line. */
#define OPERATIONS_PER_CPU 4

static bool hints_at(const char *hint, const struct digest *release) {
    return *hint && text_after(release->text, hint);
}

/* The pool's index, or the count of pools. */
static size_t find_slot(const struct node_report *report, const struct placement_need *need) {
    for (size_t i = 0; need->takes_pool_slot && i < report->pool_count; i++) {
        const struct reported_pool *pool = &report->pools[i];
        if (pool->ready > 0 && hints_at(pool->release, &need->release) &&
            memcmp(&pool->resources, &need->resources, sizeof need->resources) == 0)
            return i;
    }
    return report->pool_count;
}

static bool has_release(const struct node_report *report, const struct placement_need *need) {
    for (size_t i = 0; i < report->release_count; i++)
        if (hints_at(report->releases[i], &need->release))
            return true;
    return false;
}

bool placement_fits(const struct node_report *report, const struct placement_need *need) {
    int64_t memory = need->resources.memory_mib;
    return !need->wants_vm || (!report->short_of_disk && report->spare_mib > 0 &&
                               need->resources.vcpu <= report->cpus &&
                               report->promised_mib + memory <= report->memory_mib);
}

static bool meets(const char *offer, const char *demand) {
    return !*demand || text_equal(offer, demand);
}

bool placement_admits(const struct node_record *node, const struct placement_need *need) {
    return !node->lost && node->report.ready && node->orders.scheduling == NODE_SCHEDULABLE &&
           meets(node->report.runtime, need->runtime) &&
           meets(node->report.platform, need->platform);
}

/* A bit for each merit, the weightiest first. */
static unsigned rank(const struct node_record *node, const struct placement_need *need) {
    const struct node_report *report = &node->report;
    const bool merits[] = {
        placement_fits(report, need),
        report->operations < OPERATIONS_PER_CPU * report->cpus,
        find_slot(report, need) < report->pool_count,
        text_equal(node->id.text, need->cached_on.text),
        has_release(report, need),
    };

    unsigned bits = 0;
    for (size_t i = 0; i < ARRAY_SIZE(merits); i++)
        bits = bits << 1 | merits[i];
    return bits;
}

static double promised_share(const struct node_report *report) {
    return (double)report->promised_mib / (double)MAX(report->memory_mib, 1);
}

bool placement_prefers(const struct node_record *node, const struct node_record *other,
                       const struct placement_need *need) {
    unsigned own = rank(node, need);
    unsigned others = rank(other, need);
    return own != others ? own > others
                         : promised_share(&node->report) < promised_share(&other->report);
}

void placement_count(struct node_record *node, const struct placement_need *need) {
    struct node_report *report = &node->report;
    if (!need->wants_vm)
        return;

    size_t slot = find_slot(report, need);
    if (slot < report->pool_count)
        report->pools[slot].ready--;
    report->operations++;
    report->promised_mib += need->resources.memory_mib;
}
