#include "control/tenancy/drain.h"

#include "control/internal.h"
#include "store/tenancy/limits.h"

int control_drain_tenants(struct control *control, struct text_list *remaining,
                          struct error *error) {
    AUTO(text_list_clear) struct text_list idle = {0};
    TRY(store_list_tenants_vms(control->store, true, &idle, error));

    for (size_t i = 0; i < idle.count; i++) {
        struct sandbox_id id;
        struct operation operation;
        TRY(sandbox_id_parse(idle.items[i], &id, error));
        int result = control_act(control, &id, OPERATION_SUSPEND, NULL, &operation, error);
        if (result != -ERROR_NOT_FOUND)
            TRY(result);
    }
    return store_list_tenants_vms(control->store, false, remaining, error);
}
