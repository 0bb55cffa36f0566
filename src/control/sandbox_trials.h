/* Finding a sandbox by trying each, for a credential that does not say whose it is.
 *
 * Anyone can ask for that, and the work grows with the number of sandboxes. So searches run one at
 * a time, and together get a tenth of one CPU. The sandboxes that were found last are tried outside
 * that ration, and stay within reach while a stranger uses it up. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "model/id.h"

#define TRIALS_REMEMBERED 16
#define TRIALS_CPU_SHARE 10 /* one part in so many */
#define TRIALS_BURST 250    /* milliseconds of CPU */

struct control;
struct store;

struct sandbox_trials {
    pthread_mutex_t searching; /* held for a search; guards `paid_at`, and is taken first */
    int64_t paid_at;           /* monotonic, in nanoseconds: when the CPU used so far is earned */

    pthread_mutex_t lock; /* guards the rest */
    struct sandbox_id found[TRIALS_REMEMBERED];
    size_t found_count; /* ever */
};

#define SANDBOX_TRIALS_EMPTY \
    ((struct sandbox_trials){PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER})

struct sandbox_trial {
    bool (*fits)(const void *context, const struct sandbox_id *id);
    const void *context;
};

/* Returns whether one fits; it may have been deleted since. ERROR_BUSY if the ration is used up. */
int sandbox_trials_run(struct sandbox_trials *trials, struct store *store,
                       struct sandbox_trial trial, struct sandbox_id *ret_id, struct error *error);

/* The same, with the server's own. */
int control_try_sandboxes(struct control *control, struct sandbox_trial trial,
                          struct sandbox_id *ret_id, struct error *error);
