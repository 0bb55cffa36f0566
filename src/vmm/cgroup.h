/* Host-side limits for one VM and its keeper: a cgroup named "berth-NAME". Berth makes and removes
 * its own cgroups, and changes no other. */
#pragma once

#include "base/error.h"
#include "base/text_list.h"

struct cgroup_tree {
    bool unified;             /* cgroup v2 */
    struct text_list parents; /* v2: one folder; v1: one for each controller; none: no limits */
};

/* On v2, cgroups go under `parent`, or at the top if that is NULL: in either case outside the
 * server's own, so that they outlive it. On v1 they go under the server's own. */
void cgroup_tree_find(const char *parent, struct cgroup_tree *ret_tree);
void cgroup_tree_clear(struct cgroup_tree *tree);

struct cgroup_limits {
    uint64_t memory_bytes;
    unsigned cpu_percent;
    unsigned tasks;
};

/* The folders that cgroup_create() makes for `name`. */
void cgroup_paths(const struct cgroup_tree *tree, const char *name, struct text_list *ret_paths);

int cgroup_create(const struct cgroup_tree *tree, const struct text_list *paths,
                  const struct cgroup_limits *limits, struct error *error);

/* Their processes must have ended. Missing folders are no error. */
int cgroup_remove(const struct text_list *paths, struct error *error);
