/* One build in the queue, and the steps of its life, each of which is committed to the store. All
 * are taken with the queue's lock. */
#pragma once

#include "control/build_run.h"

/* How often a build may be begun that the server's death then cuts short. */
#define BUILD_ATTEMPTS_MAX 3

enum entry_phase {
    ENTRY_WAITING,
    ENTRY_WORKING, /* its thread has `run`, `result` and `failure` */
    ENTRY_DONE,    /* but the store does not say so yet */
};

struct build_entry {
    TAILQ_ENTRY(build_entry) links;
    struct build_job job; /* as the store has it */
    struct build_run run;
    _Atomic enum entry_phase phase;
    uint64_t last_turn; /* when a build of its organisation last began, by the queue's count */

    struct chore *waiter; /* is poked when the work is done */
    bool has_thread;
    pthread_t thread;
    int result;
    struct error failure;
};

/* Takes what is in `job`. */
struct build_entry *entry_new(struct control *control, struct build_job *job, struct chore *waiter);
void entry_free(struct build_entry *entry);
DEFINE_AUTO_POINTER(struct build_entry, entry_free)

/* For one that an earlier server left: it waits again, or else is done, and has failed. */
void entry_recover(struct build_entry *entry);

int entry_begin(struct build_entry *entry, struct error *error);

/* Both have its work end soon. */
int entry_cancel(struct build_entry *entry, struct error *error);
void entry_interrupt(struct build_entry *entry);

/* Waits for its thread, and publishes the release or records why there is none. With `stopping`, a
 * build that was merely interrupted is left for the next server. It may be tried again. */
int entry_conclude(struct build_entry *entry, bool stopping, struct error *error);
