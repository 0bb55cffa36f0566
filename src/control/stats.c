/* What a sandbox is using, as its agent and its gateway tell it. */
#include "control/internal.h"
#include "control/usage.h"
#include "node/egress.h"

#define CPU_WINDOW 100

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

static int ask(struct subscription *subscription, enum message_type type, struct call *call,
               struct error *error) {
    return agent_ask(subscription, &(struct message){.type = type}, call, error);
}

int control_measure_usage(struct control *control, const struct sandbox_id *id,
                          struct sandbox_usage *ret_usage, struct error *error) {
    AUTO(subscription_end) struct subscription subscription = {0};
    AUTO(call_close) struct call room = CALL_ON(-1);
    AUTO(call_close) struct call first = CALL_ON(-1);
    AUTO(call_close) struct call second = CALL_ON(-1);
    TRY(subscription_begin(control, id, &subscription, error));
    TRY(ask(&subscription, MESSAGE_GET_USAGE, &room, error));

    TRY(ask(&subscription, MESSAGE_GET_STATS, &first, error));
    int64_t began = clock_monotonic();
    poll(NULL, 0, CPU_WINDOW);
    TRY(ask(&subscription, MESSAGE_GET_STATS, &second, error));
    int64_t elapsed = MAX(clock_monotonic() - began, 1);

    const struct wire_stats *stats = &second.reply.stats;
    double used = (double)stats->cpu_usage_usec - (double)first.reply.stats.cpu_usage_usec;
    double share = used / ((double)elapsed * 1000 * (double)stats->vcpu);
    *ret_usage = (struct sandbox_usage){
        .vcpu = (uint32_t)stats->vcpu,
        .cpu_share = MAX(0, MIN(share, 1)),
        .memory_total = stats->memory_max,
        .memory_used = stats->memory_current,
        .memory_cached = room.reply.usage.memory_cached,
        .disk_total = room.reply.usage.disk_total,
        .disk_used = room.reply.usage.disk_used,
    };
    return 0;
}
