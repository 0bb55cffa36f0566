/* One command's cgroup. It holds all the command's descendants, whatever sessions they start, and
 * gives the command its own share of the CPU and its own caps on memory and tasks. */
#pragma once

#include "base/error.h"

struct cgroup;

/* The cgroup lasts until cgroup_retire() has seen it empty. */
int cgroup_new(struct cgroup **ret_cgroup, struct error *error);

/* Does the work of the next cgroup_new() now, for when that will be in a hurry. */
void cgroup_prepare_spare(void);

/* Returns a descriptor of its folder. */
int cgroup_open(const struct cgroup *cgroup, struct error *error);

/* Sends SIGKILL to everything in it, frozen or not. */
int cgroup_kill(const struct cgroup *cgroup, struct error *error);

bool cgroup_saw_oom_kill(const struct cgroup *cgroup);

/* Removes and frees the cgroup once it is empty, and then calls `on_gone`, unless that is NULL.
 * That can happen before this returns. A later call replaces the callback. */
void cgroup_retire(struct cgroup *cgroup, void (*on_gone)(void *owner), void *owner);
