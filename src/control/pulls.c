#include "control/pulls.h"

#include "control/internal.h"
#include "node/egress.h"
#include "store/template_owners.h"

int control_pull_image(struct control *control, const struct pull *pull, struct image *ret_image,
                       struct error *error) {
    AUTO(destination_list_clear) struct destination_list own = {0};
    TRY(node_list_own_addresses(&own, error));

    struct registry_access access = control->settings.registries;
    access.egress.own = own;
    if (template_owner_is_tenant()) {
        access.local = (struct text_list){0};
        access.egress.opened = (struct destination_list){0};
    }
    return pull_image(&access, pull, ret_image, error);
}
