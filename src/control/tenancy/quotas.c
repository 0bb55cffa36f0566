#include "control/tenancy/quotas.h"

#include <inttypes.h>

#include "control/internal.h"
#include "node/sandbox_size.h"
#include "store/scope.h"
#include "store/tenancy/limits.h"

static int get_limits(struct control *control, const struct organisation_id *organisation,
                      struct organisation_limits *ret_limits, struct error *error) {
    if (!TRY(store_get_limits(control->store, organisation, ret_limits, error)))
        return error_set(error, ERROR_FORBIDDEN, "organisation %s is being deleted",
                         organisation->text);
    return 0;
}

static int check(struct control *control, const struct organisation_id *organisation,
                 const struct organisation_limits *limits, enum quota quota, int64_t more,
                 struct error *error) {
    static const char *const remedies[QUOTA_COUNT] = {
        [QUOTA_SANDBOXES] = "delete some",
        [QUOTA_MEMORY_MIB] = "suspend or delete some sandboxes",
        [QUOTA_STORED_BYTES] = "delete snapshots, volumes, templates or sandboxes at rest",
    };
    int64_t limit = limits->quotas[quota];
    if (limit == QUOTA_UNLIMITED)
        return 0;

    struct organisation_usage usage;
    TRY(transaction_lock(control->store, organisation->text, error));
    TRY(store_measure_usage(control->store, organisation, quota, &usage, error));
    if (usage.used[quota] + more <= limit)
        return 0;
    return error_set_detail(error, ERROR_QUOTA, "quota", quota_name(quota),
                            "that would pass the organisation's %s quota of %" PRId64
                            "; %s, or ask an operator to raise it",
                            quota_name(quota), limit, remedies[quota]);
}

static bool makes_sandboxes(enum operation_kind kind) {
    return kind == OPERATION_CREATE || kind == OPERATION_FORK;
}

static bool may_need_memory(enum operation_kind kind) {
    return makes_sandboxes(kind) || kind == OPERATION_WAKE || kind == OPERATION_RESUME ||
           kind == OPERATION_RESTORE || kind == OPERATION_START || kind == OPERATION_ROLLBACK ||
           kind == OPERATION_UPDATE;
}

static int needs_more_memory(struct store *store, const struct operation *operation,
                             struct error *error) {
    if (makes_sandboxes(operation->kind))
        return 1;

    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    TRY(store_get_sandbox(store, &operation->sandbox, &sandbox, error));
    uint32_t size = resources_with_defaults(sandbox.request.resources).memory_mib;
    bool holds_memory = sandbox_holds_memory(&sandbox);

    if (operation->kind == OPERATION_UPDATE) {
        AUTO(sandbox_change_clear) struct sandbox_change change = {0};
        TRY(store_get_change(store, &operation->id, &change, error));
        return change.resources.memory_mib > size &&
               (holds_memory || TRY(store_is_about_to_run(store, &sandbox.id, error)));
    }
    if (!holds_memory || operation->kind != OPERATION_ROLLBACK)
        return !holds_memory;

    struct snapshot snapshot;
    TRY(store_get_snapshot(store, &operation->snapshot, &snapshot, error));
    return resources_with_defaults(snapshot.resources).memory_mib > size;
}

int quota_admit(struct control *control, const struct operation *operation, struct error *error) {
    if (!may_need_memory(operation->kind))
        return 0;

    struct organisation_id owner;
    if (scope_organisation())
        owner = *scope_organisation();
    else
        TRY(store_get_sandbox_owner(control->store, &operation->sandbox, &owner, error));

    AUTO(organisation_limits_clear) struct organisation_limits limits = {0};
    TRY(get_limits(control, &owner, &limits, error));
    if (!organisation_limits_have_quotas(&limits))
        return 0;

    /* A suspension is never refused, so it is new sandboxes that wait for room in storage. */
    if (makes_sandboxes(operation->kind)) {
        TRY(check(control, &owner, &limits, QUOTA_SANDBOXES, 0, error));
        TRY(check(control, &owner, &limits, QUOTA_STORED_BYTES, 0, error));
    }
    if (!TRY(needs_more_memory(control->store, operation, error)))
        return 0;
    return check(control, &owner, &limits, QUOTA_MEMORY_MIB, 0, error);
}

int quota_admit_stored(struct control *control, const struct organisation_id *organisation,
                       bool is_counted, struct error *error) {
    AUTO(organisation_limits_clear) struct organisation_limits limits = {0};
    TRY(get_limits(control, organisation, &limits, error));
    return check(control, organisation, &limits, QUOTA_STORED_BYTES, !is_counted, error);
}

int quota_admit_other(struct control *control, const struct organisation_id *organisation,
                      struct error *error) {
    AUTO(organisation_limits_clear) struct organisation_limits limits = {0};
    return get_limits(control, organisation, &limits, error);
}

void quota_note_rest(struct control *control, const struct sandbox *sandbox) {
    uint64_t bytes = 0;
    AUTO(transaction_end) struct transaction transaction = {0};
    if (!sandbox_holds_memory(sandbox) &&
        node_measure_sandbox(control->node, &sandbox->id, &bytes, NULL) >= 0 &&
        transaction_begin_on(control->store, STORE_LAZY, sandbox->id.text, &transaction, NULL) >=
            0 &&
        store_set_resting_bytes(control->store, &sandbox->id, bytes, NULL) >= 0)
        transaction_commit(&transaction, NULL);
}
