#include "control/cluster/metrics.h"

#include "base/metrics.h"

METRIC_COUNTER(failed_renewals, "berth_lease_renewals_failed_total",
               "Times that this worker could not renew its lease");
METRIC_COUNTER(lost_nodes, "berth_nodes_lost_total", "Workers that this replica has given up");
METRIC_COUNTER(placements, "berth_placements_total", "Sandboxes that this replica has placed");
METRIC_GAUGE(node_counts, "berth_nodes", "The cluster's workers", "status");

void count_failed_renewal(void) {
    metric_add(&failed_renewals, 1);
}

void count_lost_node(void) {
    metric_add(&lost_nodes, 1);
}

void count_placement(void) {
    metric_add(&placements, 1);
}

void count_nodes(const struct node_list *nodes) {
    size_t counts[NODE_SCHEDULING_COUNT] = {0};
    size_t lost = 0;
    for (size_t i = 0; i < nodes->count; i++)
        ++*(nodes->items[i].lost ? &lost : &counts[nodes->items[i].orders.scheduling]);

    metric_set(&node_counts, (double)lost, "lost");
    for (enum node_scheduling each = 0; each < NODE_SCHEDULING_COUNT; each++)
        metric_set(&node_counts, (double)counts[each], node_scheduling_name(each));
}
