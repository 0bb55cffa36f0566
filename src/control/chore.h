/* A thread that does one piece of the server's own work, when it is due or when it is poked. */
#pragma once

#include "base/thread.h"

struct control;

struct chore {
    const char *title; /* completes "cannot ..." */

    /* Says when it should run again. After a failure, which is logged, that is soon. */
    int (*run)(struct control *control, struct deadline *ret_next, struct error *error);

    /* Private. */
    struct control *control;
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    bool poked;
    bool stopping;
};

#define CHORE(title_, run_)                                          \
    ((struct chore){title_, run_, .lock = PTHREAD_MUTEX_INITIALIZER, \
                    .changed = PTHREAD_COND_INITIALIZER})

/* It runs once at the start. One that was stopped may be started again. */
int chore_start(struct chore *chore, struct control *control, struct error *error);

/* Has it run again, from the beginning, after this call. */
void chore_poke(struct chore *chore);

/* Waits for a run that is under way. It is no error if it never started. */
void chore_stop(struct chore *chore);
