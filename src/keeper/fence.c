/* Holding the VM still while the host's lease has lapsed; vmm/lease.h says why.
 *
 * The loop pauses and resumes the VM, but it can be kept waiting for a minute by a VMM whose guest
 * runs on. So time is kept by a signal. Its handler sleeps from deadline to deadline without waking
 * the loop, rings the loop's bell during a lapse, and ends the VMM if that has had no effect. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <time.h>

#include "base/random.h"
#include "keeper/keeper.h"
#include "vmm/lease.h"

#define LOOK_WHILE_LAPSED 200
#define LOOK_AT_LEAST_EVERY MINUTE

/* What the handler shares with the loop. */
static struct {
    timer_t timer;
    int bell;
    _Atomic int64_t deadline;   /* as last read */
    _Atomic int64_t next_look;  /* when the timer is due */
    _Atomic int64_t overdue_at; /* when a guest that still runs is ended; 0 outside a lapse */
    _Atomic bool guest_may_run;
    _Atomic bool cut;
} watch;

static void cut_lifeline(void) {
    if (!atomic_exchange(&watch.cut, true))
        close(KEEPER_FD_LIFELINE);
}

static void look_at(int64_t instant) {
    watch.next_look = instant;
    struct itimerspec when = {.it_value = {instant / SECOND, instant % SECOND * 1000000}};
    timer_settime(watch.timer, TIMER_ABSTIME, &when, NULL);
}

/* Returns whether the lease is held. Patience counts from when a lapse is first seen, so that a
 * host that wakes from a suspension pauses its VMs and does not end them. */
static bool look(void) {
    int64_t now = lease_now();
    int64_t deadline = watch.deadline;
    lease_read(KEEPER_FD_LEASE, &deadline);
    watch.deadline = deadline;

    bool held = now < deadline;
    if (held)
        watch.overdue_at = 0;
    else if (watch.overdue_at == 0)
        watch.overdue_at = now + LEASE_PAUSE_PATIENCE;

    int64_t next = held ? MIN(deadline, now + LOOK_AT_LEAST_EVERY) : now + LOOK_WHILE_LAPSED;
    if (watch.next_look <= now || next < watch.next_look)
        look_at(next);
    return held;
}

static void on_timer(int signal __attribute__((unused))) {
    int saved_errno = errno;
    bool had_lapsed = watch.overdue_at != 0;
    watch.next_look = 0;
    bool held = look();
    if (!held && watch.guest_may_run && lease_now() >= watch.overdue_at)
        cut_lifeline();
    if (!held || had_lapsed)
        eventfd_write(watch.bell, 1);
    errno = saved_errno;
}

int fence_init(struct keeper *keeper, struct error *error) {
    keeper->fence.thaw = BUFFER_WITH_LIMIT(4 * KIB);
    keeper->fence.bell = watch.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    struct sigaction action = {.sa_handler = on_timer, .sa_flags = SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM};
    if (watch.bell < 0 || sigaction(SIGALRM, &action, NULL) < 0 ||
        timer_create(CLOCK_BOOTTIME, &event, &watch.timer) < 0)
        return error_system(error, "cannot make a timer for the lease");
    keeper->fence.lapsed = !look();
    return 0;
}

static void give_up(struct keeper *keeper, const char *why) {
    cut_lifeline();
    keeper_condemn(keeper, HEALTH_VMM_HUNG,
                   "its node's lease lapsed, and it was ended because it could not be paused: %s",
                   why);
}

/* A VM that has been condemned may run for all that, and nobody will want it resumed. */
static void hold(struct keeper *keeper) {
    struct error error = keeper->verdict;
    if (keeper->health != HEALTH_WELL ||
        keeper->driver->hold(&keeper->monitor, deadline_in(LEASE_PAUSE_PATIENCE), &error) < 0)
        give_up(keeper, error.message);
    else
        keeper->fence.holding = keeper->fence.clock_is_behind = true;
    watch.guest_may_run = false;
}

static void release(struct keeper *keeper) {
    struct error error;
    struct link *link = &keeper->link;
    int result = fence_drive(keeper, &(struct wire_monitor){MONITOR_RESUME, ""}, -1, &error);
    if (result == -ERROR_UNAVAILABLE)
        return;

    /* A stream that is not a lasting one does not outlast a pause either. */
    if (result < 0)
        keeper_condemn(keeper, HEALTH_VMM_HUNG,
                       "it could not be resumed after a lapse of its node's lease: %s",
                       error.message);
    else if (keeper->driver->connect_agent && link->state != LINK_DOWN)
        link_start(keeper);
}

/* With the same identity, a THAW does nothing to a running workload but set its clock. */
static void set_guest_clock(struct keeper *keeper) {
    struct fence *fence = &keeper->fence;
    struct frame frame = {
        .type = MESSAGE_THAW, .payload = fence->thaw.data, .length = fence->thaw.length};
    AUTO(message_clear) struct message request = {0};
    if (frame.length == 0 || message_decode(&frame, &request, NULL) < 0) {
        fence->clock_is_behind = false;
        return;
    }

    uint8_t entropy[WIRE_ENTROPY_SIZE];
    random_fill(entropy, sizeof entropy);
    request.thaw.entropy = (struct wire_bytes){entropy, sizeof entropy};
    request.thaw.wall_nanoseconds = (uint64_t)clock_wall_nanoseconds();
    fence->clock_is_behind = !link_tell(&keeper->link, &request);
}

void fence_enforce(struct keeper *keeper, bool rung) {
    struct fence *fence = &keeper->fence;
    eventfd_t rings = 0;
    if (rung)
        eventfd_read(fence->bell, &rings);
    fence->lapsed = !look();

    if (watch.cut)
        give_up(keeper, "the VMM was not answering");
    else if (fence->lapsed && watch.guest_may_run)
        hold(keeper);
    else if (fence->lapsed && keeper->paused && keeper->driver->back_up_pause)
        keeper->driver->back_up_pause(&keeper->monitor);
    else if (!fence->lapsed && fence->holding && !keeper->paused && keeper->health == HEALTH_WELL)
        release(keeper);

    if (fence->clock_is_behind && !fence->holding)
        set_guest_clock(keeper);
}

int fence_drive(struct keeper *keeper, const struct wire_monitor *request, int fd,
                struct error *error) {
    bool runs = request->action == MONITOR_BOOT || request->action == MONITOR_RESUME;
    if (runs && !look()) {
        eventfd_write(watch.bell, 1);
        return lease_refuse(error);
    }
    if (runs)
        watch.guest_may_run = true;

    TRY(keeper_drive(keeper, request, fd, monitor_patience(request->action), error));
    if (runs)
        keeper->paused = keeper->fence.holding = false;
    if (request->action == MONITOR_PAUSE) {
        keeper->paused = true;
        watch.guest_may_run = false;
        buffer_reset(&keeper->fence.thaw);
    }
    return 0;
}

/* Whoever asks for these can do without, and holds up a pause, a stop or the timers meanwhile. */
int fence_admit(const struct keeper *keeper, uint16_t type, struct error *error) {
    bool urgent = type == MESSAGE_FREEZE || type == MESSAGE_SHUT_DOWN || type == MESSAGE_GET_STATS;
    return keeper->fence.holding && urgent ? lease_refuse(error) : 0;
}

void fence_note_request(struct fence *fence, const struct frame *request) {
    if (request->type == MESSAGE_THAW || request->type == MESSAGE_FREEZE ||
        request->type == MESSAGE_SHUT_DOWN)
        buffer_reset(&fence->thaw);
    if (request->type == MESSAGE_THAW)
        buffer_append(&fence->thaw, request->payload, request->length);
}
