/* The work that the state machine's table names. Each piece can be run again. */
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "control/catalog.h"
#include "control/cluster/custody.h"
#include "control/egress.h"
#include "control/volumes.h"
#include "store/scope.h"

static int restore_snapshot(struct task *task, struct error *error) {
    struct sandbox *sandbox = &task->sandbox;
    const struct operation *operation = task->operation;
    TRY(snapshot_require_made(&task->snapshot, error));

    struct cloning cloning = {operation->id, operation->snapshot, &sandbox->id, 1};
    TRY(node_clone(task->control->node, &cloning, sandbox, error));
    sandbox->request.resources = task->snapshot.resources;
    return 0;
}

/* This spares create() a transaction. If there is no such release, create() is the one to say so.
 */
void task_prepare(struct task *task) {
    struct sandbox *sandbox = &task->sandbox;
    struct template_reference reference;
    AUTO(scope_end) struct scope scope = scope_enter(&sandbox->organisation);
    if (task->operation->kind == OPERATION_CREATE && !*task->operation->snapshot.text &&
        template_reference_parse(sandbox->request.template, &reference, NULL) >= 0)
        store_resolve_template(task->control->store, &reference, &sandbox->release, NULL);
}

static int create(struct task *task, struct error *error) {
    struct sandbox *sandbox = &task->sandbox;
    if (*task->operation->snapshot.text) {
        sandbox->release = task->snapshot.release;
        return restore_snapshot(task, error);
    }

    if (!*sandbox->release.digest.text)
        TRY(catalog_pin_release(task->control, sandbox, error));
    TRY(custody_fetch_release(task, error));
    TRY(volumes_prepare(task->control, sandbox, error));
    return node_create(task->control->node, sandbox, error);
}

static int roll_back(struct task *task, struct error *error) {
    TRY(restore_snapshot(task, error));
    task->sandbox.generation++;
    streams_forget_earlier(task->control, &task->sandbox.id);
    return 0;
}

static int take_snapshot(struct task *task, enum file_durability durability, struct error *error) {
    const struct operation *operation = task->operation;
    struct node *node = task->control->node;
    TRY(node_capture(node, &operation->sandbox, &operation->snapshot,
                     operation->from == SANDBOX_RUNNING, error));

    /* Requests that met the pause need not wait for the rest. */
    control_announce(task->control, &operation->sandbox);
    return node_seal_snapshot(node, &operation->snapshot, durability, &task->snapshot, error);
}

/* Its snapshot is not flushed: like any running sandbox's, the children's memory goes with a power
 * cut. */
static int fork_sandbox(struct task *task, struct error *error) {
    const struct operation *operation = task->operation;
    if (task->snapshot.size_bytes == 0)
        TRY(take_snapshot(task, FILE_VOLATILE, error));

    AUTO_FREE struct sandbox_id *children = NEW_ARRAY(struct sandbox_id, operation->count);
    for (unsigned i = 0; i < operation->count; i++)
        children[i] = operation_child(operation, i);
    struct cloning cloning = {operation->id, operation->snapshot, children, operation->count};
    return node_clone(task->control->node, &cloning, &task->sandbox, error);
}

/* What concerns timers is left to task_conclude(). */
static int update(struct task *task, struct error *error) {
    struct sandbox *sandbox = &task->sandbox;
    struct resources size = sandbox->request.resources;
    size.vcpu = task->change.resources.vcpu ?: size.vcpu;
    size.memory_mib = task->change.resources.memory_mib ?: size.memory_mib;

    struct resources before = resources_with_defaults(sandbox->request.resources);
    struct resources after = resources_with_defaults(size);
    if (sandbox_state_keeps_processes(sandbox->state) && memcmp(&before, &after, sizeof after) != 0)
        return error_set_detail(error, ERROR_PRECONDITION, "reason", "resize_needs_stop",
                                "a VM's CPUs and memory are fixed at its boot; \":stop\" the "
                                "sandbox, change its resources, and \":start\" it");

    if (task->change.sets_network)
        TRY(egress_replace_policy(task->control, &sandbox->id, task->change.network_policy, error));

    sandbox->request.resources = size;
    if (task->change.metadata) {
        free(sandbox->request.metadata);
        sandbox->request.metadata = TAKE_POINTER(task->change.metadata);
    }
    if (task->change.annotations) {
        free(sandbox->request.annotations);
        sandbox->request.annotations = TAKE_POINTER(task->change.annotations);
    }
    task->changed = true;
    return 0;
}

/* A pause has the guest flush its volumes, which outlive it. A failure must not keep it alive. */
static int delete_sandbox(struct task *task, struct error *error) {
    const struct sandbox *sandbox = &task->sandbox;
    if (task->operation->from == SANDBOX_RUNNING &&
        volume_mounts_have_writer(&sandbox->request.mounts))
        node_pause(task->control->node, &sandbox->id, NULL);
    return node_delete(task->control->node, &sandbox->id, error);
}

static int attempt(struct task *task, enum lifecycle_work work, struct error *error) {
    struct node *node = task->control->node;
    const struct sandbox_id *id = &task->sandbox.id;
    switch (work) {
    case WORK_CREATE:
        return create(task, error);
    case WORK_PAUSE:
        return node_pause(node, id, error);
    case WORK_RESUME:
        return node_resume(node, id, error);
    case WORK_SUSPEND:
        return node_suspend(node, id, error);
    case WORK_RESTORE:
        return node_restore(node, id, error);
    case WORK_STOP:
        return node_shut_down(node, id, error);
    case WORK_KILL:
        return node_end_vm(node, id, error);
    case WORK_FORGET:
        return node_forget_memory(node, id, error);
    case WORK_BOOT:
        TRY(volumes_prepare(task->control, &task->sandbox, error));
        return node_boot(node, &task->sandbox, error);
    case WORK_SNAPSHOT:
        TRY(take_snapshot(task, FILE_DURABLE, error));
        return custody_store_snapshot(task, error);
    case WORK_FORK:
        return fork_sandbox(task, error);
    case WORK_ROLLBACK:
        return roll_back(task, error);
    case WORK_UPDATE:
        return update(task, error);
    case WORK_DELETE:
        break;
    }
    return delete_sandbox(task, error);
}

/* Others are not suspended for work that would not fit even on an empty host. */
static bool could_ever_fit(const struct task *task) {
    const struct operation *operation = task->operation;
    bool parent_has_vm = operation->count > 0 && operation->from != SANDBOX_SUSPENDED;
    uint64_t vms = MAX(operation->count, 1) + parent_has_vm;
    struct resources size = resources_with_defaults(task->sandbox.request.resources);
    return node_could_ever_promise(task->control->node, vms * size.memory_mib);
}

int task_work(struct task *task, enum lifecycle_work work, struct error *error) {
    for (;;) {
        int result = attempt(task, work, error);
        if (result != -ERROR_CAPACITY ||
            !text_equal(error_find_detail(error, "reason") ?: "", NO_MEMORY_REASON) ||
            !could_ever_fit(task) || !TRY(pressure_make_room(task->control, error)))
            return result;
    }
}

/* A guest that does not answer is not busy: that must not be a way to stay awake. */
static void sample(struct control *control, struct sandbox *sandbox) {
    struct guest_sample before = sandbox->sample;
    if (node_sample(control->node, &sandbox->id, &sandbox->sample, NULL) < 0)
        sandbox->sample.taken_at = clock_wall();
    else if (idle_guest_was_busy(&before, &sandbox->sample))
        sandbox->activity.guest_busy_at = sandbox->sample.taken_at;
}

int task_inspect(struct task *task, struct error *error) {
    struct sandbox *sandbox = &task->sandbox;
    if (sandbox->state != SANDBOX_RUNNING && sandbox->state != SANDBOX_PAUSED) {
        /* It is asked for again later, and must not hold up the sandbox's line until then. */
        if (custody_inspect(task, error) < 0)
            log_warning("%s is only on this node: %s", sandbox->id.text, error->message);
        return 0;
    }

    /* One that was queued for a sample also stands in for any that is asked for meanwhile. */
    if (TRY(sandbox_inspect(task->control, sandbox, error)) && task->operation->cause == CAUSE_IDLE)
        sample(task->control, sandbox);
    return 0;
}
