#include "control/chore.h"

#include "base/log.h"

#define RETRY_DELAY_FIRST SECOND
#define RETRY_DELAY_MAX MINUTE

static bool await_turn(struct chore *chore, struct deadline next) {
    LOCK_SCOPE(&chore->lock);
    while (!chore->poked && !chore->stopping && !deadline_passed(next))
        condition_wait(&chore->changed, &chore->lock, next);
    chore->poked = false;
    return !chore->stopping;
}

static void *repeat(void *argument) {
    struct chore *chore = argument;
    int64_t retry_delay = RETRY_DELAY_FIRST;
    for (struct deadline next = deadline_in(0); await_turn(chore, next);) {
        struct error error;
        if (chore->run(chore->control, &next, &error) >= 0) {
            retry_delay = RETRY_DELAY_FIRST;
            continue;
        }
        log_error("cannot %s: %s", chore->title, error.message);
        next = deadline_in(retry_delay);
        retry_delay = MIN(2 * retry_delay, RETRY_DELAY_MAX);
    }
    return NULL;
}

int chore_start(struct chore *chore, struct control *control, struct error *error) {
    chore->control = control;
    chore->stopping = false;
    int result = thread_start(repeat, chore, &chore->thread, error);
    if (result < 0)
        chore->control = NULL;
    return result;
}

static void raise_flag(struct chore *chore, bool *flag) {
    LOCK_SCOPE(&chore->lock);
    *flag = true;
    pthread_cond_signal(&chore->changed);
}

void chore_poke(struct chore *chore) {
    raise_flag(chore, &chore->poked);
}

void chore_stop(struct chore *chore) {
    if (!chore->control)
        return;
    raise_flag(chore, &chore->stopping);
    pthread_join(chore->thread, NULL);
    chore->control = NULL;
}
