/* The cgroup above all commands, /sys/fs/cgroup/workload.
 *
 * It caps their memory and tasks. The agent stays outside it, where the scheduler gives it as much
 * weight as all commands together; and the OOM killer never picks init. So the agent needs no
 * priority or protection that a command could inherit. */
#pragma once

#include "base/error.h"

int workload_open(struct error *error);

/* Its folder, which stays open. */
int workload_folder(void);

/* A counter, as counter_read() takes it, summed over its cgroup and those beside it, where a
 * container engine puts its containers. */
int workload_count(const char *file, const char *key, uint64_t *ret_sum, struct error *error);

/* Stops the running time and every process outside the root cgroup, and blocks until they have
 * stopped. After a few seconds it gives up with ERROR_UNAVAILABLE; the stragglers then stop as they
 * leave the kernel. A command that is spawned before the thaw is born frozen. */
int workload_freeze(struct error *error);
int workload_thaw(struct error *error);
bool workload_is_frozen(void);
