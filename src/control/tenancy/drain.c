#include "control/tenancy/drain.h"

#include "base/io.h"
#include "control/internal.h"
#include "store/tenancy/limits.h"

#define ROUND_PAUSE 100

static int run_round(struct control *control, struct drain_order order, struct text_list *remaining,
                     struct text_list *failures, struct error *error) {
    AUTO(text_list_clear) struct text_list idle = {0};
    TRY(store_list_undrained(control->store, order, true, &idle, error));

    for (size_t i = 0; i < idle.count; i++) {
        struct sandbox_id id;
        struct operation operation;
        TRY(sandbox_id_parse(idle.items[i], &id, error));
        int result = control_act(control, &id, OPERATION_SUSPEND, NULL, &operation, error);
        if (result != -ERROR_NOT_FOUND)
            TRY(result);
    }

    /* In this order, one that fails meanwhile is in both lists, and not in neither. */
    TRY(store_list_undrained(control->store, order, false, remaining, error));
    return store_list_failed_suspensions(control->store, order, failures, error);
}

int control_drain_tenants(struct control *control, int64_t since, struct text_list *remaining,
                          struct text_list *failures, struct error *error) {
    return run_round(control, (struct drain_order){since, .tenants_only = true}, remaining,
                     failures, error);
}

static int report_failures(struct control *control, const struct text_list *failures,
                           struct error *error) {
    if (failures->count == 0)
        return 0;

    struct operation_id id;
    struct operation first;
    TRY(operation_id_parse(failures->items[0], &id, error));
    TRY(control_get_operation(control, &id, 0, &first, error));
    return error_set(error, ERROR_INTERNAL, "%zu could not be suspended, such as %s: %s",
                     failures->count, first.sandbox.text, first.failure.message);
}

int control_suspend_all(struct control *control, int cancel_fd, struct deadline deadline,
                        struct error *error) {
    const struct drain_order order = {.since = clock_wall()};
    for (;;) {
        AUTO(text_list_clear) struct text_list remaining = {0};
        AUTO(text_list_clear) struct text_list failures = {0};
        TRY(run_round(control, order, &remaining, &failures, error));
        if (remaining.count == 0)
            return report_failures(control, &failures, error);

        if (deadline_passed(deadline))
            return error_set(error, ERROR_TIMED_OUT, "%zu or more were left when the time was up",
                             remaining.count);
        if (io_wait(cancel_fd, POLLIN, deadline_in(ROUND_PAUSE), NULL) > 0)
            return error_set(error, ERROR_INTERRUPTED, "a second signal came first");
    }
}
