/* PostgreSQL wakes every listener for each commit that notifies, whatever the channel, and lets
 * only one such commit flush at a time. So notices are sent after the work's own commit, by one
 * thread, in batches that grow with the fleet. */
#include "store/notices.h"

#include "base/text.h"
#include "control/cluster/internal.h"
#include "control/pool_orders.h"
#include "store/cluster/queue.h"

#define REPLICAS_CHANNEL QUEUE_CHANNEL_PREFIX
#define WORKERS_CHANNEL "workers"

/* The rest after a batch is a millisecond for this many workers. */
#define WORKERS_PER_MILLISECOND 2

/* Beyond this many, a worker finds its operations with its next heartbeat. */
#define WAITING_MAX 4096

static const struct {
    const char *channel;
    const char *payload;
} topics[TOPIC_COUNT] = {
    [TOPIC_FLEET] = {REPLICAS_CHANNEL, "fleet"},
    [TOPIC_ORDERS] = {WORKERS_CHANNEL, "orders"},
    [TOPIC_POOLS] = {WORKERS_CHANNEL, "pools"},
    [TOPIC_HOUSEKEEPING] = {WORKERS_CHANNEL, "housekeeping"},
};

static bool is_about(const char *payload, enum topic topic) {
    return !payload || text_equal(payload, topics[topic].payload);
}

/* `payload` is NULL when anything may have been missed, and empty for new operations. */
static void hear(void *context, const char *channel, const char *payload) {
    struct control *control = context;
    struct cluster *cluster = control->cluster;
    (void)channel;

    if (!payload || !*payload)
        chore_poke(&control->dispatcher);
    if (is_about(payload, TOPIC_FLEET))
        chore_poke(&cluster->watch);
    if (is_about(payload, TOPIC_ORDERS))
        chore_poke(&cluster->duties);
    if (is_worker(control) &&
        (is_about(payload, TOPIC_POOLS) || is_about(payload, TOPIC_HOUSEKEEPING))) {
        cluster->upkeep_wanted = true;
        chore_poke(&control->housekeeping);
    }
}

void notices_send_work(struct control *control, const struct sandbox_id *id) {
    struct cluster *cluster = control->cluster;
    if (!cluster)
        return;

    LOCK_SCOPE(&cluster->lock);
    if (cluster->waiting.count < WAITING_MAX)
        text_list_add(&cluster->waiting, id->text);
    chore_poke(&cluster->notifier);
}

void notices_send(struct control *control, enum topic topic) {
    struct cluster *cluster = control->cluster;
    if (!cluster)
        return;

    LOCK_SCOPE(&cluster->lock);
    cluster->topics |= 1U << topic;
    chore_poke(&cluster->notifier);
}

static unsigned take_all(struct cluster *cluster, struct text_list *ret_sandboxes) {
    LOCK_SCOPE(&cluster->lock);
    *ret_sandboxes = TAKE_STRUCT(cluster->waiting);
    return TAKE(cluster->topics, 0);
}

int notices_run(struct control *control, struct deadline *ret_next, struct error *error) {
    AUTO(text_list_clear) struct text_list sandboxes = {0};
    unsigned wanted = take_all(control->cluster, &sandboxes);
    *ret_next = DEADLINE_NEVER;

    if (sandboxes.count > 0)
        TRY(store_notify_nodes(control->store, &sandboxes, &control->node_id, error));
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        if (wanted & 1U << topic)
            TRY(store_notify(control->store, topics[topic].channel, topics[topic].payload, error));

    if (is_replica(control))
        poll(NULL, 0, (int)(fleet_size(control->cluster->fleet) / WORKERS_PER_MILLISECOND));
    return 0;
}

int notices_start(struct control *control, struct error *error) {
    struct cluster *cluster = control->cluster;
    AUTO_FREE char *own = text_format(QUEUE_CHANNEL_PREFIX "%s", control->node_id.text);
    const char *channels[] = {own, is_worker(control) ? WORKERS_CHANNEL : NULL, NULL};
    TRY(store_listen(control->store, channels, hear, control, &cluster->listener, error));
    return chore_start(&cluster->notifier, control, error);
}

void notices_stop(struct control *control) {
    chore_stop(&control->cluster->notifier);
    store_listener_free(TAKE_POINTER(control->cluster->listener));
}
