#include "agent/budget.h"

#include <fcntl.h>

#include "agent/counters.h"

#define CLAMP(value, low, high) MAX(low, MIN(value, high))

/* The link's buffers, and what the kernel uses for the workload without charging it. */
#define FIXED_RESERVE (6 * MIB)

/* About twice what a small process costs, so that a fork storm meets its cap before it meets the
 * OOM killer. It also keeps the cap under the kernel's own RLIMIT_NPROC. */
#define MEMORY_PER_TASK (320 * KIB)
#define TASKS_MAX 30000 /* there are 32768 process ids */

static struct budget shares;

int budget_measure(struct error *error) {
    uint64_t total = 0;
    uint64_t available = 0;
    TRY(counter_read(AT_FDCWD, "/proc/meminfo", "MemTotal:", &total, error));
    TRY(counter_read(AT_FDCWD, "/proc/meminfo", "MemAvailable:", &available, error));
    total *= KIB;
    available *= KIB;

    shares.total_memory = total;
    shares.active_output = CLAMP(total / 32, 2 * MIB, 128 * MIB);
    shares.kept_output = CLAMP(total / 64, 2 * MIB, 64 * MIB);
    shares.records = CLAMP(total / 64, 2 * MIB, 16 * MIB);
    shares.walk = CLAMP(total / 64, MIB, 32 * MIB);
    shares.parcels = CLAMP(total / 128, MIB, 32 * MIB);
    shares.watched_folders = MIN(total / (32 * KIB), 65536);
    shares.watcher_log = CLAMP(total / 1024, 64 * KIB, MIB);

    uint64_t reserve = FIXED_RESERVE + shares.active_output + shares.kept_output + shares.records;
    if (available < 2 * reserve)
        return error_set(error, ERROR_CAPACITY, "the guest has too little memory; give it 128 MiB");

    shares.workload_memory = available - reserve;
    shares.workload_tasks = MIN(total / MEMORY_PER_TASK, TASKS_MAX);
    shares.command_memory = shares.workload_memory - MIN(shares.workload_memory / 16, 64 * MIB);
    shares.command_tasks = shares.workload_tasks * 2 / 3;
    return 0;
}

const struct budget *budget(void) {
    return &shares;
}
