/* Processes that outlive the server. A pid alone may come to name another process, so each is known
 * by its pid and start time, and signalled only through a pidfd that was checked against both. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct process {
    pid_t pid; /* 0: none */
    uint64_t start_time;
};

int process_identify(pid_t pid, struct process *ret_process, struct error *error);

/* Returns a pidfd; ERROR_DISCONNECTED if the process is gone. */
int process_open(const struct process *process, struct error *error);

/* Opens a file under its folder in /proc; ERROR_DISCONNECTED if the process is gone. */
int process_open_file(const struct process *process, const char *name, int flags,
                      struct error *error);

bool process_is_running(const struct process *process);

int process_signal(const struct process *process, int signal, struct error *error);

/* Kills it, waits until it is gone, and reaps it if it is our child. No error if it was gone. */
int process_end(const struct process *process, struct error *error);

/* When memory runs out, the kernel kills the largest process. This has it counted as larger by
 * that many thousandths of all the memory. */
enum oom_rank {
    OOM_RANK_SANDBOX = 500,
    OOM_RANK_SPARE = 1000,
};
int process_offer_to_oom_killer(const struct process *process, enum oom_rank rank,
                                struct error *error);
