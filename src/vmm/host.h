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

/* What each gateway is started with. */
struct gateway_kit {
    struct program program;
    const char *trust_store; /* these two may be NULL */
    char *extra_trust;
    unsigned connections; /* that its limits leave room for */
};

struct host_settings {
    struct rate_limits rates;
    bool no_jail;
    unsigned gateway_connections;
    const char *cgroup_parent; /* may be NULL */
    unsigned memory_limit_mib; /* for all VMs together; 0 for the host's memory less its reserve */
    const char *name;          /* short, and unique to the data directory; NULL for a random one */

    /* The file that lease_open() or lease_waive() has made. NULL if VMs need no lease. */
    const char *lease_path;
};

struct host {
    char *launcher;
    struct program keeper;
    struct gateway_kit gateway;
    char boot_id[40];
    char *lease_path; /* may be NULL */
    struct rate_limits rates;
    unsigned memory_limit_mib;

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

/* The bytes that VMs may still really take, within both their limit and what the host has free
 * beyond a reserve of 5%, or at least 256 MiB. Negative when they are past either. Without cgroups,
 * what they hold is not known, and counts as nothing against the limit. */
int64_t host_memory_room(const struct host *host);

void host_clear(struct host *host);
DEFINE_AUTO_VALUE(struct host, host_clear)
