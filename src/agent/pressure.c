#include "agent/pressure.h"

#include "agent/budget.h"
#include "agent/counters.h"
#include "agent/loop.h"
#include "agent/workload.h"
#include "base/file.h"
#include "base/log.h"

/* Some task has stalled for 150 ms of the last 500. */
static const char trigger[] = "some 150000 500000";

static struct watch stalls = {.fd = -1};

/* What the workload could still use, counting its page cache as free. */
static int measure_headroom(uint64_t *ret_bytes, struct error *error) {
    uint64_t used = 0;
    uint64_t active_cache = 0;
    uint64_t inactive_cache = 0;
    uint64_t available = 0;
    TRY(counter_read(workload_folder(), "memory.current", NULL, &used, error));
    TRY(counter_read(workload_folder(), "memory.stat", "active_file", &active_cache, error));
    TRY(counter_read(workload_folder(), "memory.stat", "inactive_file", &inactive_cache, error));
    TRY(counter_read(AT_FDCWD, "/proc/meminfo", "MemAvailable:", &available, error));

    uint64_t limit = budget()->workload_memory;
    uint64_t under_limit = limit - MIN(used, limit) + active_cache + inactive_cache;
    *ret_bytes = MIN(under_limit, available * KIB);
    return 0;
}

/* One command meets its own cap while the room that is kept for the others is still there. */
static uint64_t least_headroom(void) {
    uint64_t kept_for_others = budget()->workload_memory - budget()->command_memory;
    return kept_for_others + kept_for_others / 2;
}

static int relieve(struct error *error) {
    /* Copying a large file stalls on memory too, but with plenty of cache to give back. */
    uint64_t headroom = 0;
    TRY(measure_headroom(&headroom, error));
    if (workload_is_frozen() || headroom > least_headroom())
        return 0;

    /* The kernel picks the victim as it always does, and counts the kill in its cgroup. */
    return file_write_setting(AT_FDCWD, "/proc/sysrq-trigger", "f", error);
}

static void on_stall(void *owner __attribute__((unused))) {
    struct error error;
    if (relieve(&error) < 0) {
        log_warning("no longer watching for thrashing: %s", error.message);
        watch_close(&stalls);
    }
}

int pressure_watch(struct error *error) {
    AUTO_CLOSE int fd = TRY(file_open(workload_folder(), "memory.pressure", O_RDWR, error));
    if (write(fd, trigger, sizeof trigger) < 0)
        return error_system(error, "cannot watch memory.pressure");

    stalls = (struct watch){.fd = TAKE_FD(fd), .on_ready = on_stall};
    return watch_start(&stalls, EPOLLPRI, error);
}
