/* What an operator has said about the warm pools of one template and size. */
#pragma once

#include "model/id.h"
#include "model/resources.h"
#include "model/template.h"

#define POOL_RULES_MAX 128
#define POOL_RELEASES_MAX 16
#define POOL_WARMING_MAX 64
#define POOL_PER_SECOND_MAX 1000

#define POOL_WARMING_DEFAULT 10
#define POOL_PER_SECOND_DEFAULT 5

enum pool_kind {
    POOL_FIXED,  /* a number of VMs, of one release or of whichever is the latest */
    POOL_POLICY, /* bounds on demand, for each of the newest releases */
    POOL_DEMAND, /* the server's own bounds; never stored */
};

DEFINE_ID(pool_id, "pool_")
DEFINE_ID(policy_id, "policy_")

/* No two have the same kind, template, pin and size. */
struct pool_rule {
    char id[ID_TEXT_SIZE]; /* a pool_id or a policy_id */
    enum pool_kind kind;
    char template[TEMPLATE_NAME_MAX + 1];
    struct digest pin;     /* a fixed pool's release; empty to follow "latest" */
    struct resources size; /* with no member left to its default */

    unsigned ready_min;
    unsigned ready_max; /* the same in a fixed pool */
    unsigned releases;  /* how many a policy covers */
    unsigned per_second;
    unsigned warming_max;
    bool enabled;

    int64_t created_at;
    int64_t updated_at;
};

/* Zeroed, it is empty. */
struct pool_rules {
    struct pool_rule *items;
    size_t count;
};

static inline void pool_rules_clear(struct pool_rules *rules) {
    free(TAKE_STRUCT(*rules).items);
}
DEFINE_AUTO_VALUE(struct pool_rules, pool_rules_clear)
