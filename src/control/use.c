/* Requests that reach into a guest: they reset its idle clocks, and may wake it. */
#include "base/text.h"
#include "control/internal.h"
#include "control/tenancy/quotas.h"

bool use_has_reader(struct control *control, const struct sandbox_id *id) {
    LOCK_SCOPE(&control->lock);
    struct subscription *subscription = NULL;
    LIST_FOREACH(subscription, &control->subscriptions, links) {
        bool reads = *subscription->session.text || subscription->holds;
        if (reads && text_equal(subscription->sandbox.text, id->text))
            return true;
    }
    return false;
}

int use_note(struct control *control, const struct sandbox_id *id, enum idle_clock use,
             struct error *error) {
    return store_note_use(control->store, id, use, use_has_reader(control, id), error);
}

int use_begin(struct control *control, const struct sandbox_id *id, enum idle_clock use,
              struct error *error) {
    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    TRY(store_get_sandbox(control->store, id, &sandbox, error));
    TRY(use_note(control, id, use, error));
    if (sandbox_state_leads_to_running(sandbox.state) ||
        TRY(store_is_about_to_run(control->store, id, error)))
        return 0;

    if (!sandbox_state_keeps_processes(sandbox.state) ||
        !(sandbox.displaced || idle_policy_wakes(&sandbox.request.idle, use)))
        return sandbox_not_running(&sandbox, error);

    struct operation wake = {.kind = OPERATION_WAKE, .sandbox = *id, .cause = CAUSE_USE};
    TRY(queue_add(control, &wake, error));
    TRY(quota_admit(control, &wake, error));
    return 1;
}

int sandbox_use(struct control *control, const struct sandbox_id *id, enum idle_clock use,
                struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin_on(control->store, STORE_LAZY, id->text, &transaction, error));
    int wakes = TRY(use_begin(control, id, use, error));
    TRY(transaction_commit(&transaction, error));
    if (wakes)
        queue_notify(control, id);
    return 0;
}

int use_end(struct control *control, const struct sandbox_id *id, enum idle_clock use,
            struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin_on(control->store, STORE_LAZY, id->text, &transaction, error));
    TRY(use_note(control, id, use, error));
    return transaction_commit(&transaction, error);
}
