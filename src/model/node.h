/* A worker node, as the cluster knows it. */
#pragma once

#include <jansson.h>

#include "model/sandbox.h"

DEFINE_ID(node_id, "")

/* Whose a sandbox is, when that is no worker: a single host's, or nobody's until it is placed. */
#define NODE_LOCAL ((struct node_id){"local"})
#define NODE_NONE ((struct node_id){""})

#define NODE_NAME_MAX 253
#define NODE_REASON_MAX 256
#define NODE_ADDRESS_SIZE 64
#define NODE_PLATFORM_SIZE 384

/* What an operator wants of it. */
enum node_scheduling {
    NODE_SCHEDULABLE,
    NODE_CORDONED, /* it keeps its sandboxes, and gets no more */
    NODE_DRAINING,
    NODE_DRAINED,
    NODE_TERMINATING, /* it drains, and then its server exits */
    NODE_SCHEDULING_COUNT,
};

const char *node_scheduling_name(enum node_scheduling scheduling);
bool node_scheduling_parse(const char *name, enum node_scheduling *ret_scheduling);

static inline bool node_scheduling_evicts(enum node_scheduling scheduling) {
    return scheduling >= NODE_DRAINING;
}

struct node_orders {
    enum node_scheduling scheduling;
    bool forced;        /* a drain does not wait for attached clients */
    bool until_restart; /* the node gave them itself, as it stopped */
    int64_t drain_started_at;
    char reason[NODE_REASON_MAX + 1];
};

/* A report names a release by the start of its digest, which is enough for a preference. */
#define RELEASE_HINT_SIZE 13
#define REPORT_POOLS_MAX 32
#define REPORT_RELEASES_MAX 128

/* What a node says of itself with each heartbeat. It owns no memory. */
struct node_report {
    bool ready;                        /* it takes work; all below is zero until it first has */
    char platform[NODE_PLATFORM_SIZE]; /* equal where snapshots can be exchanged */
    char runtime[RUNTIME_NAME_SIZE];
    char accelerator[RUNTIME_NAME_SIZE];
    int64_t cpus;
    int64_t vms;
    int64_t operations; /* that are running */
    int64_t memory_mib; /* that may be promised */
    int64_t promised_mib;
    int64_t spare_mib; /* really free for VMs */
    bool short_of_disk;

    size_t pool_count;
    struct reported_pool {
        char release[RELEASE_HINT_SIZE];
        struct resources resources;
        int ready;
    } pools[REPORT_POOLS_MAX];

    size_t release_count;
    char releases[REPORT_RELEASES_MAX][RELEASE_HINT_SIZE];
};

json_t *node_report_to_json(const struct node_report *report);

/* Tolerates other versions' reports: what it does not find is zero. */
void node_report_from_json(const json_t *object, struct node_report *ret_report);

/* It owns no memory. */
struct node_record {
    struct node_id id;
    char name[NODE_NAME_MAX + 1];
    char address[NODE_ADDRESS_SIZE];
    bool lost;
    bool steward;       /* it runs the builds, and the chores that the cluster needs only once */
    int64_t generation; /* rises whenever it joins or is given up; it fences its claims */
    int64_t heartbeat;  /* rises with each renewal of its lease */
    int64_t lease;
    int64_t seen_at; /* by its own clock, so only for show */
    struct node_orders orders;
    struct node_report report;
    int64_t created_at;
};

struct node_list {
    struct node_record *items;
    size_t count;
};

void node_list_clear(struct node_list *list);
DEFINE_AUTO_VALUE(struct node_list, node_list_clear)
