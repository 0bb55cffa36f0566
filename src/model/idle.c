#include "model/idle.h"

#define SAMPLES_PER_STAGE 4

static const enum operation_kind operations[IDLE_ACTION_COUNT] = {
    [IDLE_PAUSE] = OPERATION_PAUSE,
    [IDLE_SUSPEND] = OPERATION_SUSPEND,
    [IDLE_STOP] = OPERATION_STOP,
    [IDLE_DELETE] = OPERATION_DELETE,
};

struct idle_policy idle_policy_simple(int64_t timeout, enum idle_action action) {
    return (struct idle_policy){
        .wakes_on_access = action == IDLE_SUSPEND,
        .declared[IDLE_SINCE_ACCESS] = true,
        .stage_count = 1,
        .stages = {{IDLE_SINCE_ACCESS, action, timeout}},
    };
}

struct idle_policy idle_policy_default(void) {
    struct idle_policy policy = idle_policy_simple(IDLE_TIMEOUT_DEFAULT, IDLE_SUSPEND);
    policy.wakes_on_access = false;
    return policy;
}

bool idle_policy_is_simple(const struct idle_policy *policy) {
    return policy->stage_count == 1 && policy->stages[0].clock == IDLE_SINCE_ACCESS;
}

bool idle_policy_wakes(const struct idle_policy *policy, enum idle_clock use) {
    return policy->wakes_on_access || (policy->wakes_on_command && use == IDLE_SINCE_COMMAND);
}

enum operation_kind idle_action_operation(enum idle_action action) {
    return operations[action];
}

static int64_t last_reset(const struct idle_policy *policy, const struct activity *activity,
                          enum idle_clock clock) {
    if (clock != IDLE_SINCE_GUEST)
        return clock == IDLE_SINCE_COMMAND ? activity->commanded_at : activity->accessed_at;

    int64_t busy_at = activity->guest_busy_at;
    if (policy->guest_extension > 0)
        busy_at = MIN(busy_at, activity->accessed_at + policy->guest_extension);
    return MAX(busy_at, activity->accessed_at);
}

static int64_t stage_deadline(const struct idle_policy *policy, const struct idle_stage *stage,
                              const struct activity *activity, enum sandbox_state state) {
    if (stage->action == IDLE_NOTHING ||
        !lifecycle_transition_when_idle(operations[stage->action], state))
        return IDLE_NEVER;
    return last_reset(policy, activity, stage->clock) + stage->at;
}

int64_t idle_next_deadline(const struct idle_policy *policy, const struct activity *activity,
                           enum sandbox_state state) {
    int64_t next = IDLE_NEVER;
    for (size_t i = 0; i < policy->stage_count; i++) {
        int64_t deadline = stage_deadline(policy, &policy->stages[i], activity, state);
        next = MIN(next, deadline);
    }
    return next;
}

enum idle_action idle_due_action(const struct idle_policy *policy, const struct activity *activity,
                                 enum sandbox_state state, int64_t now) {
    enum idle_action due = IDLE_NOTHING;
    for (size_t i = 0; i < policy->stage_count; i++)
        if (stage_deadline(policy, &policy->stages[i], activity, state) <= now)
            due = MAX(due, policy->stages[i].action);
    return due;
}

int64_t idle_sampling_interval(const struct idle_policy *policy) {
    int64_t shortest = IDLE_NEVER;
    for (size_t i = 0; i < policy->stage_count; i++)
        if (policy->stages[i].clock == IDLE_SINCE_GUEST && policy->stages[i].action != IDLE_NOTHING)
            shortest = MIN(shortest, policy->stages[i].at);
    if (shortest == IDLE_NEVER)
        return 0;
    return MAX(SECOND, MIN(MINUTE, shortest / SAMPLES_PER_STAGE));
}

static bool rose_by(int64_t before, int64_t after, int64_t enough) {
    return after < before || after - before > enough;
}

bool idle_guest_was_busy(const struct guest_sample *before, const struct guest_sample *after) {
    int64_t elapsed = after->taken_at - before->taken_at;
    return rose_by(before->cpu_microseconds, after->cpu_microseconds,
                   elapsed * 1000 * IDLE_BUSY_CPU_PERCENT / 100) ||
           rose_by(before->network_bytes, after->network_bytes,
                   elapsed * IDLE_BUSY_BYTES_PER_SECOND / SECOND);
}
