#include "agent/loop.h"

#include <limits.h>

static int epoll = -1;
static struct epoll_event batch[32];
static int batch_length;

static TAILQ_HEAD(timer_list, timer) timers = TAILQ_HEAD_INITIALIZER(timers); /* soonest first */

static bool paused;
static int64_t paused_at;   /* running time */
static int64_t time_paused; /* in all */

int loop_open(struct error *error) {
    epoll = epoll_create1(EPOLL_CLOEXEC);
    return epoll < 0 ? error_system(error, "cannot make the event loop") : 0;
}

int64_t running_time(void) {
    return paused ? paused_at : clock_monotonic() - time_paused;
}

void running_time_pause(void) {
    paused_at = running_time();
    paused = true;
}

void running_time_resume(void) {
    if (paused)
        time_paused = clock_monotonic() - paused_at;
    paused = false;
}

int watch_start(struct watch *watch, uint32_t events, struct error *error) {
    struct epoll_event event = {.events = events, .data.ptr = watch};
    if (!watch->started && epoll_ctl(epoll, EPOLL_CTL_ADD, watch->fd, &event) < 0)
        return error_system(error, "cannot watch a descriptor");
    watch->started = true;
    return 0;
}

void watch_stop(struct watch *watch) {
    if (!watch->started)
        return;
    watch->started = false;
    epoll_ctl(epoll, EPOLL_CTL_DEL, watch->fd, NULL);

    /* Its owner may be freed before the rest of the batch is delivered. */
    for (int i = 0; i < batch_length; i++)
        if (batch[i].data.ptr == watch)
            batch[i].data.ptr = NULL;
}

void watch_close(struct watch *watch) {
    watch_stop(watch);
    close_fd(&watch->fd);
}

void timer_start(struct timer *timer, int64_t delay) {
    timer_stop(timer);
    timer->due = running_time() + delay;
    timer->started = true;

    struct timer *later = TAILQ_FIRST(&timers);
    while (later && later->due <= timer->due)
        later = TAILQ_NEXT(later, entry);
    if (later)
        TAILQ_INSERT_BEFORE(later, timer, entry);
    else
        TAILQ_INSERT_TAIL(&timers, timer, entry);
}

void timer_stop(struct timer *timer) {
    if (timer->started)
        TAILQ_REMOVE(&timers, timer, entry);
    timer->started = false;
}

/* As epoll_wait() wants it: -1 for never. */
static int time_to_next_timer(void) {
    if (paused || TAILQ_EMPTY(&timers))
        return -1;
    int64_t left = TAILQ_FIRST(&timers)->due - running_time();
    return (int)MAX(0, MIN(left, INT_MAX));
}

int loop_run_once(struct error *error) {
    int count = epoll_wait(epoll, batch, ARRAY_SIZE(batch), time_to_next_timer());
    if (count < 0 && errno != EINTR)
        return error_system(error, "cannot wait for events");

    batch_length = MAX(count, 0);
    for (int i = 0; i < batch_length; i++) {
        struct watch *watch = batch[i].data.ptr;
        if (!watch)
            continue;
        watch->ready = batch[i].events;
        watch->on_ready(watch->owner);
    }
    batch_length = 0;

    while (time_to_next_timer() == 0) {
        struct timer *timer = TAILQ_FIRST(&timers);
        timer_stop(timer);
        timer->on_due(timer->owner);
    }
    return 0;
}
