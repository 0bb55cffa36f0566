/* Idle policy: what happens to a sandbox that nobody uses, and which requests wake it.
 *
 * A policy is a list of stages. Each names a clock, a time on it and an action. A stage is due once
 * its clock has run that long without being reset, if its action would still take the sandbox
 * further: a suspended one is not paused, but may be stopped or deleted. */
#pragma once

#include <jansson.h>

#include "base/clock.h"
#include "base/error.h"
#include "model/lifecycle.h"

#define IDLE_STAGES_MAX 100
#define IDLE_TIMEOUT_DEFAULT (6 * HOUR)
#define IDLE_TIMEOUT_MAX (UINT32_MAX * SECOND)
#define IDLE_NEVER INT64_MAX

/* A guest is busy if it goes over either, between two samples. */
#define IDLE_BUSY_CPU_PERCENT 2
#define IDLE_BUSY_BYTES_PER_SECOND 1024

enum idle_clock {
    IDLE_SINCE_ACCESS,  /* any request that reaches into the guest, commands included */
    IDLE_SINCE_COMMAND, /* a command being made or read */
    IDLE_SINCE_GUEST,   /* access, or the guest's own use of its CPUs or network */
    IDLE_CLOCK_COUNT,
};

/* Mildest first. */
enum idle_action {
    IDLE_NOTHING,
    IDLE_PAUSE,
    IDLE_SUSPEND,
    IDLE_STOP,
    IDLE_DELETE,
    IDLE_ACTION_COUNT,
};

struct idle_stage {
    enum idle_clock clock;
    enum idle_action action;
    int64_t at; /* whole seconds, in milliseconds, up to IDLE_TIMEOUT_MAX */
};

/* Zeroed, it does nothing. */
struct idle_policy {
    bool wakes_on_access;
    bool wakes_on_command;
    bool declared[IDLE_CLOCK_COUNT];
    int64_t guest_extension; /* how long after an access the guest's activity counts; 0: always */
    size_t stage_count;
    struct idle_stage stages[IDLE_STAGES_MAX];
};

/* When each clock was last reset, on the wall clock. */
struct activity {
    int64_t accessed_at;
    int64_t commanded_at;
    int64_t guest_busy_at;
};

/* A guest's counters at one moment. */
struct guest_sample {
    int64_t taken_at;
    int64_t cpu_microseconds;
    int64_t network_bytes;
};

bool idle_guest_was_busy(const struct guest_sample *before, const struct guest_sample *after);

/* Suspends after six hours, and does not wake. */
struct idle_policy idle_policy_default(void);

/* What idle_timeout and idle_action stand for. With IDLE_SUSPEND, access also wakes. */
struct idle_policy idle_policy_simple(int64_t timeout, enum idle_action action);

/* Whether it is one stage, on the clock of access. */
bool idle_policy_is_simple(const struct idle_policy *policy);

bool idle_policy_wakes(const struct idle_policy *policy, enum idle_clock use);

/* When the next stage falls due for a sandbox in `state`; IDLE_NEVER if none will. */
int64_t idle_next_deadline(const struct idle_policy *policy, const struct activity *activity,
                           enum sandbox_state state);

/* The strongest action that is due at `now`. */
enum idle_action idle_due_action(const struct idle_policy *policy, const struct activity *activity,
                                 enum sandbox_state state, int64_t now);

/* How often a running guest's activity must be sampled; 0 if no stage needs it. */
int64_t idle_sampling_interval(const struct idle_policy *policy);

/* For any but IDLE_NOTHING. */
enum operation_kind idle_action_operation(enum idle_action action);

/* ---- idle_json.c: the form of `auto_lifecycle`, in which a policy is also stored ---- */

/* "none", "pause" and so on. */
const char *idle_action_name(enum idle_action action);
bool idle_action_parse(const char *name, enum idle_action *ret_action);

/* A duration that comes to whole seconds, up to IDLE_TIMEOUT_MAX. */
int idle_duration_from_json(const json_t *value, const char *field, int64_t *ret_duration,
                            struct error *error);

/* Errors name the place, starting with `field`. */
int idle_policy_from_json(json_t *object, const char *field, struct idle_policy *ret_policy,
                          struct error *error);

/* Equal policies give equal JSON. */
json_t *idle_policy_to_json(const struct idle_policy *policy);
