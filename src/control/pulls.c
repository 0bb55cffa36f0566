#include "control/pulls.h"

#include "control/internal.h"
#include "control/tenancy/limits.h"
#include "node/egress.h"
#include "store/template_owners.h"

int control_pull_image(struct control *control, const struct pull *pull, struct image *ret_image,
                       struct error *error) {
    AUTO(destination_list_clear) struct destination_list own = {0};
    TRY(node_list_own_addresses(&own, error));

    struct registry_access access = control->settings.registries;
    access.egress.own = own;

    AUTO(egress_grant_clear) struct egress_grant grant = {0};
    if (template_owner_is_tenant()) {
        TRY(egress_confine(control, "", &grant, error));
        access.ceiling = grant.ceiling;
        access.local = (struct text_list){0};
    }
    return pull_image(&access, pull, ret_image, error);
}
