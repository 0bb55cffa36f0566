#include "control/tenancy/drain.h"

#include "control/internal.h"
#include "store/tenancy/limits.h"

int control_drain_tenants(struct control *control, int64_t since, struct text_list *remaining,
                          struct text_list *failures, struct error *error) {
    AUTO(text_list_clear) struct text_list idle = {0};
    TRY(store_list_tenants_vms(control->store, since, true, &idle, error));

    for (size_t i = 0; i < idle.count; i++) {
        struct sandbox_id id;
        struct operation operation;
        TRY(sandbox_id_parse(idle.items[i], &id, error));
        int result = control_act(control, &id, OPERATION_SUSPEND, NULL, &operation, error);
        if (result != -ERROR_NOT_FOUND)
            TRY(result);
    }

    /* In this order, one that fails meanwhile is in both lists, and not in neither. */
    TRY(store_list_tenants_vms(control->store, since, false, remaining, error));
    return store_list_failed_suspensions(control->store, since, failures, error);
}
