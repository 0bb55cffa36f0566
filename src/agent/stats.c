#include "agent/stats.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/statvfs.h>

#include "agent/budget.h"
#include "agent/counters.h"
#include "agent/network.h"
#include "agent/workload.h"

int stats_get(struct channel *channel, const struct message *request __attribute__((unused)),
              struct error *error) {
    cpu_set_t processors;
    if (sched_getaffinity(0, sizeof processors, &processors) < 0)
        return error_system(error, "cannot count the processors");

    uint64_t total = budget()->total_memory;
    uint64_t available = 0;
    TRY(counter_read(AT_FDCWD, "/proc/meminfo", "MemAvailable:", &available, error));

    struct wire_stats stats = {
        .vcpu = (uint64_t)CPU_COUNT(&processors),
        .memory_max = total,
        .memory_current = total - MIN(available * KIB, total),
        .pids_max = budget()->workload_tasks,
    };
    TRY(workload_count("pids.current", NULL, &stats.pids_current, error));
    TRY(workload_count("cpu.stat", "usage_usec", &stats.cpu_usage_usec, error));
    network_count_bytes(&stats.network_tx_bytes, &stats.network_rx_bytes);

    channel_reply(channel, &(struct message){MESSAGE_STATS, .stats = stats});
    return 0;
}

int stats_get_usage(struct channel *channel, const struct message *request __attribute__((unused)),
                    struct error *error) {
    uint64_t cached = 0;
    struct statvfs disk;
    TRY(counter_read(AT_FDCWD, "/proc/meminfo", "Cached:", &cached, error));
    if (statvfs("/", &disk) < 0)
        return error_system(error, "cannot measure the disk");

    struct wire_usage usage = {
        .memory_cached = cached * KIB,
        .disk_total = disk.f_blocks * disk.f_frsize,
        .disk_used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize,
    };
    channel_reply(channel, &(struct message){MESSAGE_USAGE, .usage = usage});
    return 0;
}
