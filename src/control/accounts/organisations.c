#include "base/text.h"
#include "control/accounts/accounts.h"
#include "control/internal.h"
#include "model/field.h"

int control_get_organisation(struct control *control, const struct organisation_id *id,
                             struct organisation *ret_organisation, struct error *error) {
    return store_get_organisation(control->store, id, ret_organisation, error);
}

int organisation_get_live(struct control *control, const struct organisation_id *id,
                          struct organisation *ret_organisation, struct error *error) {
    TRY(store_get_organisation(control->store, id, ret_organisation, error));
    if (ret_organisation->deleting)
        return error_set(error, ERROR_CONFLICT, "organisation \"%s\" is being deleted",
                         ret_organisation->slug);
    return 0;
}

int control_list_organisations(struct control *control, const char *slug,
                               organisation_visitor *visit, void *context, struct error *error) {
    return store_list_organisations(control->store, slug, visit, context, error);
}

static int check_slug_is_free(struct control *control, const char *slug, struct error *error) {
    if (TRY(store_list_organisations(control->store, slug, NULL, NULL, error)) > 0)
        return error_set(error, ERROR_CONFLICT, "an organisation has the slug \"%s\" already",
                         slug);
    return 0;
}

static int check_parent(struct control *control, const struct organisation *child,
                        struct error *error) {
    struct organisation ancestor = *child;
    for (int depth = 0; *ancestor.parent.text; depth++) {
        struct organisation_id id = ancestor.parent;
        if (text_equal(id.text, child->id.text) || depth == ORGANISATIONS_MAX)
            return field_invalid(error, "parent_id", "would make it its own ancestor");

        int result = organisation_get_live(control, &id, &ancestor, error);
        if (result == -ERROR_NOT_FOUND)
            return field_invalid(error, "parent_id", "names no organisation");
        TRY(result);
    }
    return 0;
}

int control_create_organisation(struct control *control, struct organisation *organisation,
                                struct error *error) {
    organisation->id = organisation_id_generate();
    organisation->created_at = organisation->updated_at = clock_wall();

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(check_slug_is_free(control, organisation->slug, error));
    TRY(check_parent(control, organisation, error));
    if (TRY(store_count_organisations(control->store, error)) >= ORGANISATIONS_MAX)
        return error_set(error, ERROR_QUOTA, "there are %d organisations, which is the limit",
                         ORGANISATIONS_MAX);

    TRY(store_put_organisation(control->store, organisation, error));
    return transaction_commit(&transaction, error);
}

int control_update_organisation(struct control *control, const struct organisation_id *id,
                                organisation_editor *edit, void *context,
                                struct organisation *ret_organisation, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    struct organisation before;
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(organisation_get_live(control, id, &before, error));

    struct organisation after = before;
    TRY(edit(context, &after, error));
    if (!text_equal(after.slug, before.slug))
        TRY(check_slug_is_free(control, after.slug, error));
    TRY(check_parent(control, &after, error));

    after.updated_at = clock_wall();
    TRY(store_put_organisation(control->store, &after, error));
    *ret_organisation = after;
    return transaction_commit(&transaction, error);
}

int control_delete_organisation(struct control *control, const struct organisation_id *id,
                                struct organisation *ret_organisation, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_get_organisation(control->store, id, ret_organisation, error));
    if (organisation_is_managing(id))
        return error_set(error, ERROR_CONFLICT,
                         "organisation \"%s\" manages the installation, and cannot be deleted",
                         ret_organisation->slug);

    TRY(store_begin_deleting_organisation(control->store, id, error));
    TRY(store_get_organisation(control->store, id, ret_organisation, error));
    TRY(transaction_commit(&transaction, error));
    chore_poke(&control->housekeeping);
    return 0;
}
