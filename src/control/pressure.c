/* Making room in memory, by suspending the sandboxes that have gone unused the longest. */
#include "base/log.h"
#include "control/internal.h"
#include "store/cluster/queue.h"
#include "store/cluster/timers.h"

/* One that could not be suspended is left alone for this long. */
#define FAILURE_GRACE MINUTE
#define SUSPEND_PATIENCE (10 * MINUTE)

/* The kernel's pressure events come only once tasks stall, when it is too late to save a guest. */
#define LOOK_INTERVAL_MIN (2 * SECOND)
#define LOOK_INTERVAL_MAX (30 * SECOND)
#define GROWTH_PER_SECOND ((int64_t)(1024 * MIB))

static int64_t unused_since(const struct control *control) {
    return clock_wall() - control->settings.displace_after * SECOND;
}

bool pressure_may_displace(struct control *control, const struct sandbox *sandbox) {
    const struct activity *activity = &sandbox->activity;
    return sandbox->request.idle.stage_count > 0 &&
           MAX(activity->accessed_at, activity->guest_busy_at) <= unused_since(control) &&
           !use_has_reader(control, &sandbox->id);
}

/* Returns whether a sandbox is now being suspended to make room. */
static int displace(struct control *control, struct operation *ret_operation, struct error *error) {
    struct store *store = control->store;
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(store, STORE_LAZY, &transaction, error));
    if (TRY(store_find_node_displacement(store, &control->node_id, ret_operation, error)))
        return transaction_commit(&transaction, error) ?: 1;

    AUTO(text_list_clear) struct text_list ids = {0};
    if (!node_is_short_of_disk(control->node))
        TRY(store_list_node_unused(store, &control->node_id, unused_since(control),
                                   clock_wall() - FAILURE_GRACE, &ids, error));

    for (size_t i = 0; i < ids.count; i++) {
        AUTO(sandbox_clear) struct sandbox sandbox = {0};
        *ret_operation = (struct operation){.kind = OPERATION_SUSPEND, .cause = CAUSE_PRESSURE};
        TRY(sandbox_id_parse(ids.items[i], &ret_operation->sandbox, error));
        TRY(store_get_sandbox(store, &ret_operation->sandbox, &sandbox, error));
        if (!pressure_may_displace(control, &sandbox))
            continue;

        TRY(queue_add(control, ret_operation, error));
        TRY(transaction_commit(&transaction, error));
        log_info("suspending %s, which is unused, to make room in memory", sandbox.id.text);
        queue_notify(control, &sandbox.id);
        return 1;
    }
    return 0;
}

int pressure_watch(struct control *control, struct error *error) {
    struct operation operation;
    return node_reclaim_memory(control->node) ? 0 : displace(control, &operation, error);
}

struct deadline pressure_next_look(const struct control *control) {
    int64_t until_short = node_spare_memory(control->node) / GROWTH_PER_SECOND * SECOND;
    return deadline_in(MAX(LOOK_INTERVAL_MIN, MIN(until_short, LOOK_INTERVAL_MAX)));
}

int pressure_make_room(struct control *control, struct error *error) {
    struct operation operation;
    if (!TRY(displace(control, &operation, error)))
        return 0;

    TRY(control_get_operation(control, &operation.id, SUSPEND_PATIENCE, &operation, error));
    if (operation_has_ended(&operation))
        return 1;

    /* Most likely the server is stopping. As a shortage, this has the caller's work tried again. */
    errno = ENOMEM;
    return error_system(error, "waiting for room");
}
