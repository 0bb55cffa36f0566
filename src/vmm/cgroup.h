/* Host-side limits. Each VM shares a cgroup with its keeper, and those of one server are in a pool
 * that limits their memory together:
 *
 *     PARENT/berth-pool-POOL/berth-NAME
 *
 * The pool comes with its first VM and goes with its last. No lock is needed for that, since the
 * kernel refuses to remove a cgroup that has another in it. Berth changes no cgroup but these. */
#pragma once

#include "base/error.h"
#include "base/text_list.h"

struct cgroup_tree {
    bool unified;           /* cgroup v2 */
    struct text_list pools; /* v2: one folder; v1: one for each controller; none: no limits */
};

/* On v2, the pool goes under `parent`, or at the top if that is NULL: in either case outside the
 * server's own cgroup, so that it outlives it. On v1 it goes under the server's own. */
void cgroup_tree_find(const char *parent, const char *pool, struct cgroup_tree *ret_tree);
void cgroup_tree_clear(struct cgroup_tree *tree);
DEFINE_AUTO_VALUE(struct cgroup_tree, cgroup_tree_clear)

/* The bytes of the pool's memory that the kernel cannot take back by dropping caches. */
uint64_t cgroup_tree_memory_held(const struct cgroup_tree *tree);

struct cgroup_limits {
    uint64_t memory_bytes;
    unsigned cpu_percent;
    unsigned tasks;
    uint64_t pool_memory_bytes;
};

/* The folders that cgroup_create() makes for `name`. */
void cgroup_paths(const struct cgroup_tree *tree, const char *name, struct text_list *ret_paths);

int cgroup_create(const struct cgroup_tree *tree, const struct text_list *paths,
                  const struct cgroup_limits *limits, struct error *error);

/* In the background, they get only the CPU time that the rest of the pool leaves. */
int cgroup_set_background(const struct cgroup_tree *tree, const struct text_list *paths,
                          bool background, struct error *error);

/* Whether a process in them was killed for memory: at their limit, the pool's or the host's. */
bool cgroup_ran_out_of_memory(const struct text_list *paths);

/* Their processes must have ended. Missing and read-only folders are no error. */
int cgroup_remove(const struct text_list *paths, struct error *error);
