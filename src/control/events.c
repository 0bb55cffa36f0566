/* Reading operations and their events, and waiting for them. */
#include "control/cluster/internal.h"

int control_get_operation(struct control *control, const struct operation_id *id, int64_t wait,
                          struct operation *ret_operation, struct error *error) {
    const struct operation_id wanted = *id; /* it may be inside *ret_operation */
    TRY(store_get_operation(control->store, &wanted, ret_operation, error));
    return control_await_operation(control, ret_operation, wait, error);
}

int control_await_operation(struct control *control, struct operation *operation, int64_t wait,
                            struct error *error) {
    const struct operation_id id = operation->id;
    if (wait <= 0 || operation_has_ended(operation))
        return 0;

    struct deadline deadline = deadline_in(wait);
    AUTO(subscription_end) struct subscription subscription = {0};
    TRY(subscription_begin(control, &operation->sandbox, &subscription, error));

    /* A replica has no announcement to miss, and will look soon. */
    if (is_replica(control))
        subscription_wait(&subscription, -1, deadline, NULL);
    do
        TRY(store_get_operation(control->store, &id, operation, error));
    while (!operation_has_ended(operation) &&
           subscription_wait(&subscription, -1, deadline, NULL) >= 0);
    return 0;
}

/* Returns whether the source can have no more events, and gives its sandbox. */
static int has_ended(struct store *store, const struct event_source *source,
                     struct sandbox_id *ret_sandbox, struct error *error) {
    if (*source->operation.text) {
        struct operation operation;
        TRY(store_get_operation(store, &source->operation, &operation, error));
        *ret_sandbox = operation.sandbox;
        return operation_has_ended(&operation);
    }

    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    *ret_sandbox = source->sandbox;
    int result = store_get_sandbox(store, ret_sandbox, &sandbox, error);
    if (result != -ERROR_NOT_FOUND || !TRY(store_has_events(store, ret_sandbox, error)))
        return MIN(result, 0);
    return !TRY(store_is_busy(store, ret_sandbox, error));
}

int control_list_events(struct control *control, const struct event_source *source, int64_t after,
                        size_t limit, int client_socket, struct deadline deadline,
                        struct event_page *ret_page, struct error *error) {
    struct store *store = control->store;
    struct sandbox_id id;
    AUTO(subscription_end) struct subscription subscription = {0};
    *ret_page = (struct event_page){0};
    TRY(has_ended(store, source, &id, error));
    TRY(subscription_begin(control, &id, &subscription, error));

    for (;;) {
        /* Asked first, so that the events which are then read include the last. */
        int ended = TRY(has_ended(store, source, &id, error));
        TRY(*source->operation.text
                ? store_list_operation_events(store, &source->operation, after, limit, ret_page,
                                              error)
                : store_list_sandbox_events(store, &id, after, limit, ret_page, error));
        ret_page->ended = ended && !ret_page->more;
        if (ret_page->count > 0 || ended || deadline_passed(deadline))
            return 0;

        int result = subscription_wait(&subscription, client_socket, deadline, error);
        if (result != -ERROR_TIMED_OUT)
            TRY(result);
    }
}
