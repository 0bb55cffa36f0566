/* What a sandbox is using, as its agent and its gateway tell it. */
#include "control/internal.h"
#include "node/egress.h"

int control_get_stats(struct control *control, const struct sandbox_id *id,
                      struct sandbox_stats *ret_stats, struct error *error) {
    AUTO(subscription_end) struct subscription subscription = {0};
    AUTO(call_close) struct call call = CALL_ON(-1);
    TRY(subscription_begin(control, id, &subscription, error));
    TRY(agent_ask(&subscription, &(struct message){.type = MESSAGE_GET_STATS}, &call, error));

    const struct wire_stats *stats = &call.reply.stats;
    *ret_stats = (struct sandbox_stats){
        .vcpu = (uint32_t)stats->vcpu,
        .memory_max = stats->memory_max,
        .memory_current = stats->memory_current,
        .pids_max = stats->pids_max,
        .pids_current = stats->pids_current,
        .cpu_usage_usec = stats->cpu_usage_usec,
        .network_tx_bytes = stats->network_tx_bytes,
        .network_rx_bytes = stats->network_rx_bytes,
    };
    ret_stats->gateway_answers = node_count_egress(control->node, id, &ret_stats->gateway);
    return 0;
}
