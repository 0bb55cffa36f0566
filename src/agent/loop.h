/* The agent's one event loop: descriptors to watch, and timers.
 *
 * Timers run on "running time", which stands still while the workload is frozen, so a pause costs a
 * command none of its timeout. Watches and timers are embedded in their owners. A callback may stop
 * or free any of them, its own included. */
#pragma once

#include <sys/epoll.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/error.h"

struct watch {
    int fd; /* owned; negative when closed */
    void (*on_ready)(void *owner);
    void *owner;
    bool started;
    uint32_t ready; /* the events for which the loop last called `on_ready` */
};

struct timer {
    void (*on_due)(void *owner);
    void *owner;
    bool started;
    int64_t due;
    TAILQ_ENTRY(timer) entry;
};

int loop_open(struct error *error);

/* Sleeps until something is ready or due, and runs its callbacks. */
int loop_run_once(struct error *error);

int64_t running_time(void);
void running_time_pause(void);
void running_time_resume(void);

/* Starting what is started, and stopping or closing what is not, do nothing. */
int watch_start(struct watch *watch, uint32_t events, struct error *error);
void watch_stop(struct watch *watch);
void watch_close(struct watch *watch);

/* Fires once, after `delay` of running time. Replaces any earlier setting. */
void timer_start(struct timer *timer, int64_t delay);
void timer_stop(struct timer *timer);
