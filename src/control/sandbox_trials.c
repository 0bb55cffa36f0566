#include "control/sandbox_trials.h"

#include <time.h>

#include "base/text.h"
#include "control/internal.h"

#define NANOSECONDS ((int64_t)1000000) /* in a millisecond */

static int64_t thread_cpu_time(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * SECOND * NANOSECONDS + used.tv_nsec;
}

static bool try_remembered(struct sandbox_trials *trials, struct sandbox_trial trial,
                           struct sandbox_id *ret_id) {
    struct sandbox_id found[TRIALS_REMEMBERED];
    {
        LOCK_SCOPE(&trials->lock);
        memcpy(found, trials->found, sizeof found);
    }

    for (size_t i = 0; i < TRIALS_REMEMBERED && *found[i].text; i++)
        if (trial.fits(trial.context, &found[i])) {
            *ret_id = found[i];
            return true;
        }
    return false;
}

static void remember(struct sandbox_trials *trials, const struct sandbox_id *id) {
    LOCK_SCOPE(&trials->lock);
    for (size_t i = 0; i < TRIALS_REMEMBERED; i++)
        if (text_equal(trials->found[i].text, id->text))
            return;
    trials->found[trials->found_count++ % TRIALS_REMEMBERED] = *id;
}

static int try_each(const struct text_list *ids, struct sandbox_trial trial,
                    struct sandbox_id *ret_id) {
    for (size_t i = 0; i < ids->count; i++) {
        struct sandbox_id id = {{0}};
        text_copy(id.text, sizeof id.text, ids->items[i]);
        if (trial.fits(trial.context, &id)) {
            *ret_id = id;
            return 1;
        }
    }
    return 0;
}

/* Those that run are few, and the likeliest. The second list is read at one instant, so it misses
 * none that changes its state meanwhile. */
static int search(struct store *store, struct sandbox_trial trial, struct sandbox_id *ret_id,
                  struct error *error) {
    AUTO(text_list_clear) struct text_list running = {0};
    TRY(store_list_sandbox_ids(store, SANDBOX_RUNNING, &running, error));
    if (try_each(&running, trial, ret_id))
        return 1;

    AUTO(text_list_clear) struct text_list all = {0};
    TRY(store_list_all_sandbox_ids(store, &all, error));
    return try_each(&all, trial, ret_id);
}

int sandbox_trials_run(struct sandbox_trials *trials, struct store *store,
                       struct sandbox_trial trial, struct sandbox_id *ret_id, struct error *error) {
    if (try_remembered(trials, trial, ret_id))
        return 1;

    LOCK_SCOPE(&trials->searching);
    int64_t now = clock_monotonic() * NANOSECONDS;
    if (trials->paid_at - now > TRIALS_BURST * NANOSECONDS * TRIALS_CPU_SHARE)
        return error_set(error, ERROR_BUSY, "too many requests have not named their sandbox");

    int64_t began = thread_cpu_time();
    int found = search(store, trial, ret_id, error);
    trials->paid_at = MAX(trials->paid_at, now) + (thread_cpu_time() - began) * TRIALS_CPU_SHARE;
    if (found > 0)
        remember(trials, ret_id);
    return found;
}

int control_try_sandboxes(struct control *control, struct sandbox_trial trial,
                          struct sandbox_id *ret_id, struct error *error) {
    return sandbox_trials_run(&control->trials, control->store, trial, ret_id, error);
}
