#include "agent/lifecycle.h"

#include <linux/random.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>

#include "agent/cgroup.h"
#include "agent/connections.h"
#include "agent/identity.h"
#include "agent/link.h"
#include "agent/loop.h"
#include "agent/mounts.h"
#include "agent/output.h"
#include "agent/process.h"
#include "agent/reaper.h"
#include "agent/stream.h"
#include "agent/workload.h"
#include "base/file.h"
#include "base/log.h"

#define TERMINATE_PATIENCE (10 * SECOND)
#define KILL_PATIENCE (3 * SECOND)
#define NANOSECONDS_PER_SECOND 1000000000

static int random_device = -1;

static enum {
    SERVING,
    TERMINATING,
    KILLING,
    SEALED
} phase;

static struct timer shutdown_timer;

int lifecycle_open(struct error *error) {
    random_device = TRY(file_open(AT_FDCWD, "/dev/urandom", O_WRONLY, error));
    return 0;
}

int lifecycle_freeze(struct channel *channel, const struct message *request __attribute__((unused)),
                     struct error *error) {
    /* Every sandbox that is restored from a snapshot of this moment starts a command sooner. */
    cgroup_prepare_spare();

    int frozen = workload_freeze(error);
    connections_note_freeze();
    TRY(mounts_flush_disk(error));
    TRY(frozen);
    channel_reply_done(channel);
    return 0;
}

static int set_clock(uint64_t nanoseconds, struct error *error) {
    struct timespec now = {.tv_sec = (time_t)(nanoseconds / NANOSECONDS_PER_SECOND),
                           .tv_nsec = (long)(nanoseconds % NANOSECONDS_PER_SECOND)};
    if (clock_settime(CLOCK_REALTIME, &now) < 0)
        return error_system(error, "cannot set the clock");
    return 0;
}

static int reseed(const uint8_t entropy[WIRE_ENTROPY_SIZE], struct error *error) {
    /* A struct rand_pool_info, with room for its bytes. */
    struct {
        int bits;
        int size;
        uint8_t bytes[WIRE_ENTROPY_SIZE];
    } seed = {.bits = 8 * WIRE_ENTROPY_SIZE, .size = WIRE_ENTROPY_SIZE};
    memcpy(seed.bytes, entropy, sizeof seed.bytes);

    /* Left alone, the generator would keep the snapshot's key for up to a minute. */
    if (ioctl(random_device, RNDADDENTROPY, &seed) < 0 || ioctl(random_device, RNDRESEEDCRNG) < 0)
        return error_system(error, "cannot reseed the kernel's random generator");
    return 0;
}

int lifecycle_thaw(struct channel *channel, const struct message *request, struct error *error) {
    const struct wire_thaw *thaw = &request->thaw;
    TRY(set_clock(thaw->wall_nanoseconds, error));
    TRY(reseed(thaw->entropy.data, error));
    bool is_copy = TRY(identity_set(thaw->hostname, thaw->machine_id, error));

    /* The host need not wait for the rest, since the workload and all later requests do. */
    channel_reply_done(channel);
    link_flush();

    /* The readers of the original are not coming back to a copy. */
    if (is_copy) {
        identity_write_files();
        output_forget_absent_readers();
        streams_forget();
    }
    connections_note_thaw(thaw->vm);
    if (workload_thaw(error) < 0)
        log_warning("%s", error->message);
    return 0;
}

static void finish_shutdown(void) {
    phase = SEALED;
    timer_stop(&shutdown_timer);

    struct error error;
    int result = mounts_seal_disk(&error);
    for (struct channel *channel; (channel = channel_find_waiting(MESSAGE_SHUT_DOWN, ""));) {
        if (result < 0)
            channel_reply_failure(channel, &error);
        else
            channel_reply_done(channel);
    }
}

static void on_shutdown_overdue(void *owner __attribute__((unused))) {
    if (phase == KILLING) {
        finish_shutdown();
        return;
    }

    phase = KILLING;
    process_note_kill_of_all();
    kill(-1, SIGKILL);
    timer_start(&shutdown_timer, KILL_PATIENCE);
}

static int begin_shutdown(struct error *error) {
    TRY(workload_thaw(error));
    phase = TERMINATING;

    /* Every process but init, so also the containers that an engine moved to other cgroups. */
    kill(-1, SIGTERM);
    kill(-1, SIGCONT);
    shutdown_timer.on_due = on_shutdown_overdue;
    timer_start(&shutdown_timer, TERMINATE_PATIENCE);
    reaper_await_none(finish_shutdown);
    return 0;
}

int lifecycle_shut_down(struct channel *channel __attribute__((unused)),
                        const struct message *request __attribute__((unused)),
                        struct error *error) {
    if (phase == SERVING)
        return begin_shutdown(error);
    if (phase == SEALED)
        finish_shutdown();
    return 0;
}

bool lifecycle_is_shutting_down(void) {
    return phase != SERVING;
}
