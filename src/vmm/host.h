/* How well this host can confine a VM, found by trying. */
#pragma once

#include "vmm/cgroup.h"
#include "vmm/jail/plan.h"
#include "vmm/program.h"

/* MiB a second, for each disk and for each direction of the network; 0 for no limit. */
struct rate_limits {
    unsigned disk;
    unsigned network;
};

struct host_settings {
    struct rate_limits rates;
    bool no_jail;
    const char *cgroup_parent; /* may be NULL */
};

struct host {
    char *launcher;
    struct program keeper;
    char boot_id[40];
    struct rate_limits rates;

    enum jail_mode jail;
    bool tap;
    struct cgroup_tree cgroups;

    /* For each thing that it lacks: what follows, why, and the fix. The others have ERROR_NONE. */
    struct error no_own_uid;
    struct error no_tap;
    struct error no_cgroups;
};

/* Fails, naming the fix, if there can be no jail and the settings do not waive it. The host needs
 * host_clear() in either case. */
int host_probe(const struct host_settings *settings, struct host *ret_host, struct error *error);

void host_clear(struct host *host);
DEFINE_AUTO_VALUE(struct host, host_clear)
