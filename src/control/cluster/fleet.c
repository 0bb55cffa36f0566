#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "control/cluster/internal.h"
#include "control/cluster/metrics.h"
#include "store/cluster/nodes.h"
#include "vmm/lease.h"

#define WATCH_INTERVAL 500

/* Beyond the lease, a worker gets as long again to find the database, and at least this long for
 * its keepers to end the VMs that will not pause. */
#define GRACE_MIN (LEASE_PAUSE_PATIENCE + SECOND)

/* A replica that has not read the nodes for longer than this starts their counts afresh. */
#define BLIND_SPELL_MAX (4 * WATCH_INTERVAL)

struct fleet {
    bool failing; /* the watch's own */

    pthread_mutex_t lock; /* guards the rest */
    struct node_list nodes;
    int64_t *heard_at; /* for each: since when its heartbeat has been the same; monotonic */
    int64_t read_at;
    size_t next_any;
};

struct fleet *fleet_new(void) {
    struct fleet *fleet = NEW(struct fleet);
    fleet->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return fleet;
}

void fleet_free(struct fleet *fleet) {
    if (!fleet)
        return;
    node_list_clear(&fleet->nodes);
    free(fleet->heard_at);
    free(fleet);
}

static int compare(const void *id, const void *node) {
    return strcmp(id, ((const struct node_record *)node)->id.text);
}

static struct node_record *find(const struct fleet *fleet, const struct node_id *id) {
    return fleet->nodes.count == 0 ? NULL
                                   : bsearch(id->text, fleet->nodes.items, fleet->nodes.count,
                                             sizeof *fleet->nodes.items, compare);
}

/* Takes over `nodes`, and leaves in it those that are lost or overdue. */
static void replace(struct fleet *fleet, struct node_list *nodes) {
    LOCK_SCOPE(&fleet->lock);
    int64_t now = clock_monotonic();
    bool was_blind = now - TAKE(fleet->read_at, now) > BLIND_SPELL_MAX;
    int64_t *heard_at = NEW_ARRAY(int64_t, nodes->count + 1);
    struct node_list missing = {NEW_ARRAY(struct node_record, nodes->count + 1), 0};

    for (size_t i = 0; i < nodes->count; i++) {
        struct node_record *node = &nodes->items[i];
        const struct node_record *before = find(fleet, &node->id);
        bool is_silent = before && before->generation == node->generation &&
                         before->heartbeat == node->heartbeat;

        /* The old report also counts what has been placed since. */
        if (is_silent)
            node->report = before->report;
        heard_at[i] = is_silent && !was_blind ? fleet->heard_at[before - fleet->nodes.items] : now;
        if (node->lost || now - heard_at[i] > node->lease + MAX(node->lease, GRACE_MIN))
            missing.items[missing.count++] = *node;
    }

    node_list_clear(&fleet->nodes);
    free(fleet->heard_at);
    fleet->nodes = *nodes;
    fleet->heard_at = heard_at;
    *nodes = missing;
}

/* Returns whether it is lost now. */
static int give_up(struct control *control, const struct node_record *node, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    if (!TRY(store_give_up_node(control->store, node, error)))
        return 0;
    TRY(transaction_commit(&transaction, error));

    log_error("node %s (%s) has not renewed its lease, and is given up", node->id.text, node->name);
    count_lost_node();
    notices_send(control, TOPIC_FLEET);
    notices_send(control, TOPIC_ORDERS);
    return 1;
}

static int deal_with(struct control *control, const struct node_record *missing,
                     struct error *error) {
    if (!missing->lost && !TRY(give_up(control, missing, error)))
        return 0;
    return recovery_run(control, &missing->id, error);
}

static void note_blindness(struct fleet *fleet) {
    LOCK_SCOPE(&fleet->lock);
    fleet->read_at = 0;
}

static int watch(struct control *control, struct error *error) {
    AUTO(node_list_clear) struct node_list nodes = {0};
    int result = store_list_nodes(control->store, &nodes, error);
    if (result < 0) {
        note_blindness(control->cluster->fleet);
        return result;
    }
    count_nodes(&nodes);
    replace(control->cluster->fleet, &nodes);

    /* One worker's bad record must not keep the others from being given up, or work from being
     * placed. */
    for (size_t i = 0; i < nodes.count && result != -ERROR_UNAVAILABLE; i++)
        result = deal_with(control, &nodes.items[i], error) ?: result;
    if (result == -ERROR_UNAVAILABLE)
        note_blindness(control->cluster->fleet);

    chore_poke(&control->dispatcher);
    chore_poke(&control->timers);
    return result;
}

/* It never fails, since a chore that does is put off for longer and longer. */
int fleet_watch(struct control *control, struct deadline *ret_next, struct error *error) {
    struct fleet *fleet = control->cluster->fleet;
    bool failed = watch(control, error) < 0;
    if (failed && !fleet->failing)
        log_error("cannot watch the workers: %s", error->message);

    fleet->failing = failed;
    *ret_next = deadline_in(WATCH_INTERVAL);
    return 0;
}

/* It is then likely to be given up, and what is placed on it would wait for that. */
static bool is_overdue(const struct fleet *fleet, size_t index) {
    return fleet->read_at - fleet->heard_at[index] > fleet->nodes.items[index].lease / 2;
}

bool fleet_choose(struct fleet *fleet, const struct placement_need *need, struct node_id *ret_id,
                  int64_t *ret_generation) {
    LOCK_SCOPE(&fleet->lock);
    struct node_record *best = NULL;
    for (size_t i = 0; i < fleet->nodes.count; i++) {
        struct node_record *node = &fleet->nodes.items[i];
        if (placement_admits(node, need) && !is_overdue(fleet, i) &&
            (!best || placement_prefers(node, best, need)))
            best = node;
    }
    if (!best)
        return false;

    placement_count(best, need);
    *ret_id = best->id;
    *ret_generation = best->generation;
    return true;
}

static bool is_serving(const struct node_record *node) {
    return !node->lost && node->report.ready;
}

enum worker_condition fleet_find(struct fleet *fleet, const struct node_id *id,
                                 struct worker_address *ret_worker) {
    LOCK_SCOPE(&fleet->lock);
    const struct node_record *node = id ? find(fleet, id) : NULL;
    for (size_t i = 0; !id && !node && i < fleet->nodes.count; i++) {
        size_t index = fleet->next_any++ % fleet->nodes.count;
        if (is_serving(&fleet->nodes.items[index]) && !is_overdue(fleet, index))
            node = &fleet->nodes.items[index];
    }
    if (!node || !is_serving(node))
        return WORKER_ABSENT;

    ret_worker->id = node->id;
    text_copy(ret_worker->address, sizeof ret_worker->address, node->address);
    return node_scheduling_evicts(node->orders.scheduling) ? WORKER_LEAVING : WORKER_PRESENT;
}

size_t fleet_size(struct fleet *fleet) {
    LOCK_SCOPE(&fleet->lock);
    return fleet->nodes.count;
}

bool control_has_given_up(struct control *control, const struct node_id *id) {
    struct fleet *fleet = control->cluster->fleet;
    LOCK_SCOPE(&fleet->lock);
    const struct node_record *node = find(fleet, id);
    return !node || node->lost;
}
