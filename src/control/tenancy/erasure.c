#include "control/tenancy/erasure.h"

#include "base/log.h"
#include "blob/archive.h"
#include "control/cluster/internal.h"
#include "control/internal.h"
#include "control/template_erasure.h"
#include "control/volumes.h"
#include "store/accounts/organisations.h"
#include "store/tenancy/erasure.h"

/* Each of these three returns 1 if it has to be called again. */

static int erase_sandboxes(struct control *control, const struct organisation_id *organisation,
                           struct error *error) {
    AUTO(text_list_clear) struct text_list ids = {0};
    TRY(store_list_undeleted_sandboxes(control->store, organisation, &ids, error));

    int failure = 0;
    for (size_t i = 0; i < ids.count && control->phase != CONTROL_DRAINING; i++) {
        struct sandbox_id id;
        struct operation operation;
        struct error cause;
        TRY(sandbox_id_parse(ids.items[i], &id, error));
        if (control_act(control, &id, OPERATION_DELETE, NULL, &operation, &cause) < 0 &&
            cause.code != ERROR_NOT_FOUND)
            failure = error_copy(error, &cause);
    }
    return failure ?: store_has_sandboxes(control->store, organisation, error);
}

static int erase_files(struct control *control, const struct organisation_id *organisation,
                       struct error *error) {
    TRY(store_abandon_files(control->store, organisation, error));

    /* The sweeps are for everyone, and housekeeping reports what they cannot remove. */
    if (control->node) {
        volumes_sweep(control, NULL);
        housekeeping_sweep_snapshots(control, NULL);
    }
    return store_has_files(control->store, organisation, error);
}

static int erase(struct control *control, const struct organisation_id *organisation,
                 struct error *error) {
    /* Builds are canceled at once, and may be keeping snapshots. */
    int waits = TRY(erase_sandboxes(control, organisation, error));
    waits |= TRY(templates_erase(control, organisation, error));
    if (waits || TRY(erase_files(control, organisation, error)) ||
        TRY(store_erase_records(control->store, organisation, error)))
        return 1;

    if (control->cluster)
        TRY(archive_erase(control->cluster->settings.archive, organisation, error));

    /* Once while a failure is still tried again, and once for the record that says so. */
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(store_scrub(control->store, error));
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_remove_organisation(control->store, organisation, error));
    TRY(transaction_commit(&transaction, error));
    store_scrub(control->store, NULL);

    log_info("organisation %s has been erased", organisation->text);
    notices_send(control, TOPIC_HOUSEKEEPING);
    return 0;
}

int erasure_run(struct control *control, struct error *error) {
    AUTO(text_list_clear) struct text_list ids = {0};
    TRY(store_list_deleting_organisations(control->store, &ids, error));

    int remains = 0;
    int failure = 0;
    for (size_t i = 0; i < ids.count; i++) {
        struct organisation_id id;
        struct error cause;
        TRY(organisation_id_parse(ids.items[i], &id, error));
        int result =
            error_wrap(erase(control, &id, &cause), &cause, "erasing organisation %s", id.text);
        if (result < 0)
            failure = error_copy(error, &cause);
        remains |= result > 0;
    }
    return failure ?: remains;
}
