/* Which node a sandbox is on, what of it is in the archive, and choosing a node for it. */
#pragma once

#include "model/node.h"

#define STORED_ITEM_SIZE 112

/* The newest copy of a sandbox that outlives its node. */
struct stored_copy {
    char item[STORED_ITEM_SIZE]; /* in the archive: its own, or a snapshot's; empty for none */
    int64_t taken_at;
    bool has_memory;
    bool current; /* the sandbox is at rest in just this state, so any node may take it */
};

struct placement {
    struct node_id node;
    struct node_id stranded_on;        /* the lost node that has its only disk; usually empty */
    char platform[NODE_PLATFORM_SIZE]; /* that its memory needs; empty until it has run */
    struct stored_copy stored;
};

/* What a sandbox asks of a node. The texts may be empty, for no demand. */
struct placement_need {
    struct resources resources; /* with no member left to its default */
    bool wants_vm;
    bool takes_pool_slot; /* a create from a template */
    const char *runtime;
    const char *platform;
    struct digest release;
    struct node_id cached_on; /* has the snapshot that it starts from, or a volume's changes */
};

bool placement_admits(const struct node_record *node, const struct placement_need *need);

/* Whether it has the memory, the CPUs and the disk. */
bool placement_fits(const struct node_report *report, const struct placement_need *need);

/* Whether `node` is the better of two that both admit it. In order: one with room; one that is not
 * swamped with operations; a ready pool slot; cached data; the larger share of free memory. */
bool placement_prefers(const struct node_record *node, const struct node_record *other,
                       const struct placement_need *need);

/* Changes the node's report to what its next is likely to be, so that a burst is spread out. */
void placement_count(struct node_record *node, const struct placement_need *need);
