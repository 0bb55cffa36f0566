/* Accepting requests about sandboxes, and answering questions about them. */
#include "control/internal.h"

/* A delete is always accepted once, so that a full queue cannot keep a sandbox alive. */
#define QUEUED_OPERATIONS_MAX 64

static int add_sandbox(struct control *control, const struct sandbox_request *request,
                       struct operation *ret_operation, struct error *error) {
    unsigned limit = control->settings.max_sandboxes;
    if ((unsigned)TRY(store_count_sandboxes(control->store, error)) >= limit)
        return error_set(error, ERROR_QUOTA,
                         "the limit of %u sandboxes is reached; delete some, or raise "
                         "--max-sandboxes",
                         limit);

    struct sandbox sandbox = {
        .id = sandbox_id_generate(),
        .request = *request,
        .state = SANDBOX_CREATING,
        .created_at = clock_wall(),
    };
    TRY(store_add_sandbox(control->store, &sandbox, error));
    return queue_add(control, &sandbox.id, OPERATION_CREATE, ret_operation, error);
}

static int add_action(struct control *control, const struct sandbox_id *id,
                      enum operation_kind kind, struct operation *ret_operation,
                      struct error *error) {
    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    TRY(store_get_sandbox(control->store, id, &sandbox, error));

    enum operation_kind counted = kind == OPERATION_DELETE ? kind : OPERATION_KIND_COUNT;
    if (TRY(store_count_queued_operations(control->store, id, counted, error)) >=
        QUEUED_OPERATIONS_MAX)
        return error_set(error, ERROR_BUSY, "sandbox %s has %d operations waiting; let some finish",
                         id->text, QUEUED_OPERATIONS_MAX);
    return queue_add(control, id, kind, ret_operation, error);
}

/* Creates a sandbox if there is a `request`, and otherwise acts on the sandbox `id`. */
static int accept_request(struct control *control, const struct claim *claim,
                          const struct sandbox_request *request, const struct sandbox_id *id,
                          enum operation_kind kind, struct operation *ret_operation,
                          struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));

    struct operation_id earlier;
    if (TRY(claim_look_up(control, claim, earlier.text, error)))
        return store_get_operation(control->store, &earlier, ret_operation, error);

    TRY(request ? add_sandbox(control, request, ret_operation, error)
                : add_action(control, id, kind, ret_operation, error));
    TRY(claim_record(control, claim, ret_operation->id.text, error));
    TRY(transaction_commit(&transaction, error));
    queue_notify(control);
    return 0;
}

int control_create_sandbox(struct control *control, const struct sandbox_request *request,
                           const struct idempotency *idempotency, struct operation *ret_operation,
                           struct error *error) {
    TRY(sandbox_request_check(request, error));

    struct fingerprint fingerprint = {0};
    fingerprint_add(&fingerprint, request->template);
    fingerprint_add(&fingerprint, request->name);
    fingerprint_add(&fingerprint, request->metadata);
    fingerprint_add_list(&fingerprint, &request->environment);
    fingerprint_add_number(&fingerprint, request->resources.vcpu);
    fingerprint_add_number(&fingerprint, request->resources.memory_mib);
    fingerprint_add_number(&fingerprint, request->resources.disk_mib);

    struct claim claim = claim_for(idempotency, &fingerprint);
    return accept_request(control, &claim, request, NULL, OPERATION_CREATE, ret_operation, error);
}

int control_act(struct control *control, const struct sandbox_id *id, enum operation_kind kind,
                const struct idempotency *idempotency, struct operation *ret_operation,
                struct error *error) {
    struct fingerprint fingerprint = {0};
    fingerprint_add(&fingerprint, id->text);
    fingerprint_add(&fingerprint, operation_kind_verb(kind));

    struct claim claim = claim_for(idempotency, &fingerprint);
    return accept_request(control, &claim, NULL, id, kind, ret_operation, error);
}

int control_get_sandbox(struct control *control, const struct sandbox_id *id,
                        struct sandbox *ret_sandbox, struct error *error) {
    *ret_sandbox = (struct sandbox){0};
    return store_get_sandbox(control->store, id, ret_sandbox, error);
}

int control_list_sandboxes(struct control *control, const struct sandbox_id *after, size_t limit,
                           struct sandbox_page *ret_page, struct error *error) {
    return store_list_sandboxes(control->store, after, limit, ret_page, error);
}

int control_get_operation(struct control *control, const struct operation_id *id, int64_t wait,
                          struct operation *ret_operation, struct error *error) {
    const struct operation_id wanted = *id; /* it may be inside *ret_operation */
    TRY(store_get_operation(control->store, &wanted, ret_operation, error));
    if (wait <= 0 || operation_has_ended(ret_operation))
        return 0;

    struct deadline deadline = deadline_in(wait);
    AUTO(subscription_end) struct subscription subscription = {0};
    TRY(subscription_begin(control, &ret_operation->sandbox, &subscription, error));
    do
        TRY(store_get_operation(control->store, &wanted, ret_operation, error));
    while (!operation_has_ended(ret_operation) &&
           subscription_wait(&subscription, -1, deadline, NULL) >= 0);
    return 0;
}
