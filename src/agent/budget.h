/* How the guest's memory and processes are shared out. Every limit that scales is set here. */
#pragma once

#include "base/error.h"

struct budget {
    uint64_t total_memory;

    size_t active_output; /* bytes for the output of commands that run or are being read */
    size_t kept_output;   /* bytes for the output of the others */
    size_t records;       /* bytes for the commands' ids, arguments and statuses */
    size_t walk;          /* bytes for the names that one diff holds; borrowed, not kept back */
    size_t parcels;       /* bytes on their way through streams and into commands; borrowed too */

    /* Borrowed too. A watched folder costs the kernel about 2 KiB. */
    size_t watched_folders; /* for all watchers and the tracker together */
    size_t watcher_log;     /* bytes for one watcher's events */

    uint64_t workload_memory; /* what is left for all commands together */
    uint64_t workload_tasks;  /* processes and threads */

    /* A little less for each command, so that one that takes all it can leaves room for another. */
    uint64_t command_memory;
    uint64_t command_tasks;
};

/* Call once, after the boot has freed what it will. */
int budget_measure(struct error *error);

const struct budget *budget(void);
