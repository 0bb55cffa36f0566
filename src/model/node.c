#include "model/node.h"

#include "base/json.h"
#include "base/text.h"

static const char *const schedulings[NODE_SCHEDULING_COUNT] = {
    [NODE_SCHEDULABLE] = "schedulable", [NODE_CORDONED] = "cordoned",
    [NODE_DRAINING] = "draining",       [NODE_DRAINED] = "drained",
    [NODE_TERMINATING] = "terminating",
};

const char *node_scheduling_name(enum node_scheduling scheduling) {
    return schedulings[scheduling];
}

bool node_scheduling_parse(const char *name, enum node_scheduling *ret_scheduling) {
    *ret_scheduling = text_index(name, schedulings, NODE_SCHEDULING_COUNT);
    return *ret_scheduling < NODE_SCHEDULING_COUNT;
}

json_t *node_report_to_json(const struct node_report *report) {
    json_t *pools = json_array();
    for (size_t i = 0; i < report->pool_count; i++) {
        const struct reported_pool *pool = &report->pools[i];
        json_array_append_new(pools, json_pack("{s:s, s:i, s:i, s:i, s:i}", "release",
                                               pool->release, "vcpu", pool->resources.vcpu,
                                               "memory_mib", pool->resources.memory_mib, "disk_mib",
                                               pool->resources.disk_mib, "ready", pool->ready));
    }

    json_t *releases = json_array();
    for (size_t i = 0; i < report->release_count; i++)
        json_array_append_new(releases, json_string(report->releases[i]));

    /* clang-format off */
    return json_pack("{s:b, s:s, s:s, s:s, s:I, s:I, s:I, s:I, s:I, s:I, s:b, s:o, s:o}",
        "ready",               report->ready,
        "platform",            report->platform,
        "runtime",             report->runtime,
        "accelerator",         report->accelerator,
        "cpus",                (json_int_t)report->cpus,
        "vms",                 (json_int_t)report->vms,
        "operations",          (json_int_t)report->operations,
        "memory_limit_mib",    (json_int_t)report->memory_mib,
        "memory_promised_mib", (json_int_t)report->promised_mib,
        "memory_spare_mib",    (json_int_t)report->spare_mib,
        "short_of_disk",       report->short_of_disk,
        "warm_pools",          pools,
        "cached_releases",     releases);
    /* clang-format on */
}

static int64_t number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

void node_report_from_json(const json_t *object, struct node_report *ret_report) {
    struct node_report *report = ret_report;
    *report = (struct node_report){
        .ready = json_is_true(json_object_get(object, "ready")),
        .cpus = number(object, "cpus"),
        .vms = number(object, "vms"),
        .operations = number(object, "operations"),
        .memory_mib = number(object, "memory_limit_mib"),
        .promised_mib = number(object, "memory_promised_mib"),
        .spare_mib = number(object, "memory_spare_mib"),
        .short_of_disk = json_is_true(json_object_get(object, "short_of_disk")),
    };
    json_copy_text(object, "platform", report->platform, sizeof report->platform);
    json_copy_text(object, "runtime", report->runtime, sizeof report->runtime);
    json_copy_text(object, "accelerator", report->accelerator, sizeof report->accelerator);

    const json_t *pools = json_object_get(object, "warm_pools");
    report->pool_count = MIN(json_array_size(pools), REPORT_POOLS_MAX);
    for (size_t i = 0; i < report->pool_count; i++) {
        const json_t *item = json_array_get(pools, i);
        struct reported_pool *pool = &report->pools[i];
        json_copy_text(item, "release", pool->release, sizeof pool->release);
        pool->resources.vcpu = (uint32_t)number(item, "vcpu");
        pool->resources.memory_mib = (uint32_t)number(item, "memory_mib");
        pool->resources.disk_mib = (uint32_t)number(item, "disk_mib");
        pool->ready = (int)number(item, "ready");
    }

    const json_t *releases = json_object_get(object, "cached_releases");
    report->release_count = MIN(json_array_size(releases), REPORT_RELEASES_MAX);
    for (size_t i = 0; i < report->release_count; i++)
        text_copy(report->releases[i], RELEASE_HINT_SIZE,
                  json_string_value(json_array_get(releases, i)) ?: "");
}

void node_list_clear(struct node_list *list) {
    free(list->items);
    *list = (struct node_list){0};
}
