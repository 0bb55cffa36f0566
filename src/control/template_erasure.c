#include "control/template_erasure.h"

#include "base/text.h"
#include "control/build_queue.h"
#include "node/owned_files.h"
#include "store/builds.h"
#include "store/template_owners.h"

/* Returns whether there were any. */
static int cancel_builds(struct control *control, struct error *error) {
    AUTO(build_page_clear) struct build_page builds = {0};
    TRY(store_list_unfinished_builds(control->store, NULL, BUILD_QUEUE_MAX, &builds, error));
    for (size_t i = 0; control->builds && i < builds.count; i++)
        if (!builds.items[i].canceled)
            TRY(build_queue_cancel(control->builds, &builds.items[i].id, error));
    return builds.count > 0;
}

static int erase_records(struct store *store, const struct organisation_id *organisation,
                         struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(store, STORE_DURABLE, &transaction, error));
    TRY(store_erase_templates(store, organisation, error));
    return transaction_commit(&transaction, error);
}

int templates_erase(struct control *control, const struct organisation_id *organisation,
                    struct error *error) {
    AUTO(scope_end) struct scope scope = scope_enter(organisation);
    if (!template_owner_is_tenant())
        return error_set(error, ERROR_CONFLICT, "the managing organisation cannot be erased");
    if (TRY(cancel_builds(control, error)))
        return 1;

    TRY(erase_records(control->store, organisation, error));
    if (control->node)
        TRY(node_remove_owned_files(control->node, organisation, error));
    if (control->builds)
        build_queue_want_collection(control->builds);
    return 0;
}

int templates_erase_strays(struct control *control, struct error *error) {
    AUTO(text_list_clear) struct text_list owners = {0};
    TRY(node_list_file_owners(control->node, &owners, error));

    for (size_t i = 0; i < owners.count; i++) {
        struct organisation_id owner;
        text_copy(owner.text, sizeof owner.text, owners.items[i]);
        if (!TRY(store_has_template_owner(control->store, &owner, error)))
            TRY(node_remove_owned_files(control->node, &owner, error));
    }
    return 0;
}
