#include "api/space/render.h"

#include <inttypes.h>

#include "api/space/render_values.h"
#include "api/space/volumes.h"
#include "base/text.h"

/* Microseconds, as in a cgroup's cpu.max. */
#define CPU_PERIOD 100000

static json_t *render_condition(const char *type, const char *status, const char *reason,
                                const char *message) {
    return json_pack("{s:s, s:s, s:s, s:s}", "condition_type", type, "status", status, "reason",
                     reason, "message", message);
}

static json_t *render_conditions(const struct sandbox *sandbox) {
    const char *state = sandbox_state_name(sandbox->state);
    AUTO_FREE char *message = text_format("the sandbox is %s", state);
    json_t *ready = render_condition("ready", sandbox->state == SANDBOX_RUNNING ? "true" : "false",
                                     state, message);

    json_t *network =
        *sandbox->runtime
            ? render_condition("network_ready", "true", "placed", "the sandbox is on a host")
            : render_condition("network_ready", "unknown", "unplaced", "the sandbox is on no host");
    return json_pack("[o, o]", ready, network);
}

static json_t *render_resources(const struct resources *resources) {
    /* clang-format off */
    return json_pack("{s:o, s:o, s:o}",
        "vcpu",       integer_unless_zero(resources->vcpu),
        "memory_mib", integer_unless_zero(resources->memory_mib),
        "disk_mib",   integer_unless_zero(resources->disk_mib));
    /* clang-format on */
}

static json_t *render_digest(const struct template_release *release) {
    return *release->digest.text ? json_sprintf("sha256:%s", release->digest.text) : json_null();
}

static json_t *render_seconds(int64_t duration) {
    return json_sprintf("%" PRId64 "s", duration / SECOND);
}

static json_t *render_expiry(const struct sandbox *sandbox) {
    int64_t due = idle_next_deadline(&sandbox->request.idle, &sandbox->activity, sandbox->state);
    return due != IDLE_NEVER ? render_time(due) : json_null();
}

static json_t *render_idle_timeout(const struct idle_policy *policy) {
    return idle_policy_is_simple(policy) ? render_seconds(policy->stages[0].at) : json_null();
}

static const char *simple_action_name(const struct idle_policy *policy) {
    return idle_policy_is_simple(policy) ? idle_action_name(policy->stages[0].action) : NULL;
}

static json_t *render_schedule(const struct sandbox *sandbox) {
    if (sandbox->schedule.interval == 0)
        return json_null();

    /* clang-format off */
    return json_pack("{s:o, s:I, s:o}",
        "interval", render_seconds(sandbox->schedule.interval),
        "retain",   (json_int_t)sandbox->schedule.retain,
        "next_at",  render_time(sandbox->snapshot_due_at));
    /* clang-format on */
}

static json_t *render_lifetime(const struct lifetime *lifetime) {
    if (!lifetime_exists(lifetime))
        return json_null();

    int64_t retained_until = lifetime_retained_until(lifetime);
    /* clang-format off */
    return json_pack("{s:s, s:o, s:o, s:o}",
        "action",         idle_action_name(lifetime->action),
        "ends_at",        lifetime->ends_at ? render_time(lifetime->ends_at) : json_null(),
        "retention",      lifetime->retention ? render_seconds(lifetime->retention) : json_null(),
        "retained_until", retained_until != IDLE_NEVER ? render_time(retained_until) : json_null());
    /* clang-format on */
}

static json_t *render_recovery(const struct sandbox *sandbox) {
    int64_t age = sandbox->recovered_at - sandbox->recovered_from;
    if (sandbox->recovered_at == 0)
        return json_null();

    /* clang-format off */
    return json_pack("{s:o, s:o, s:o}",
        "at",                render_time(sandbox->recovered_at),
        "snapshot_taken_at", render_time(sandbox->recovered_from),
        "age",               render_seconds(MAX(age, SECOND)));
    /* clang-format on */
}

static json_t *render_profiles(const char *choice) {
    json_t *names = json_array();
    AUTO_FREE char *copy = choice && *choice ? text_duplicate(choice) : NULL;
    for (char *rest = copy; rest;)
        json_array_append_new(names, json_string(strsep(&rest, " ")));
    return names;
}

json_t *space_render_sandbox(const struct sandbox *sandbox) {
    const struct sandbox_request *request = &sandbox->request;

    /* clang-format off */
    return json_pack("{s:s, s:s?, s:s, s:o, s:s, s:s?, s:s?, s:s?, s:o, s:o, s:o, s:s?, s:s?,"
                     " s:s?, s:s?, s:o, s:o, s:s?, s:o, s:o, s:o, s:o, s:o*, s:o, s:o, s:o}",
        "id",                 sandbox->id.text,
        "name",               request->name,
        "template",           request->template,
        "template_digest",    render_digest(&sandbox->release),
        "state",              sandbox_state_name(sandbox->state),
        "failure_code",       sandbox->state == SANDBOX_FAILED ? "runtime_failure" : NULL,
        "failure_reason",     text_unless_empty(sandbox->failure_reason),
        "failure_message",    text_unless_empty(sandbox->failure_message),
        "conditions",         render_conditions(sandbox),
        "resources",          render_resources(&request->resources),
        "metadata",           json_loads(request->metadata ?: "{}", 0, NULL),
        "runtime",            text_unless_empty(sandbox->runtime),
        "accelerator",        text_unless_empty(sandbox->accelerator),
        "parent_id",          text_unless_empty(sandbox->parent.text),
        "snapshot_id",        text_unless_empty(request->snapshot.text),
        "expires_at",         render_expiry(sandbox),
        "idle_timeout",       render_idle_timeout(&request->idle),
        "idle_action",        simple_action_name(&request->idle),
        "auto_lifecycle",     idle_policy_to_json(&request->idle),
        "lifetime",           render_lifetime(&request->lifetime),
        "periodic_snapshots", render_schedule(sandbox),
        "egress_profiles",    render_profiles(sandbox->egress_profiles),
        "volume_mounts",      space_render_volume_mounts(&request->mounts),
        "recovery",           render_recovery(sandbox),
        "created_at",         render_time(sandbox->created_at),
        "updated_at",         render_time(sandbox->updated_at));
    /* clang-format on */
}

json_t *space_render_timeout(const struct sandbox *sandbox) {
    /* clang-format off */
    return json_pack("{s:s, s:o, s:o}",
        "sandbox_id",   sandbox->id.text,
        "idle_timeout", render_idle_timeout(&sandbox->request.idle),
        "expires_at",   render_expiry(sandbox));
    /* clang-format on */
}

json_t *space_render_snapshot(const struct snapshot *snapshot) {
    /* clang-format off */
    return json_pack("{s:s, s:s, s:s, s:s, s:s?, s:s, s:I, s:b, s:o, s:s, s:o, s:s?, s:o}",
        "id",              snapshot->id.text,
        "sandbox_id",      snapshot->sandbox.text,
        "snapshot_type",   "full",
        "state",           snapshot_state_name(snapshot->state),
        "label",           text_unless_empty(snapshot->label),
        "retention_tier",  snapshot_tier_name(snapshot->tier),
        "size_bytes",      (json_int_t)snapshot->size_bytes,
        "clean",           snapshot->clean,
        "resources",       render_resources(&snapshot->resources),
        "template",        snapshot->template,
        "template_digest", render_digest(&snapshot->release),
        "failure_reason",  text_unless_empty(snapshot->failure_reason),
        "created_at",      render_time(snapshot->created_at));
    /* clang-format on */
}

/* No UDP is forwarded, so there are never any mappings. */
json_t *space_render_stats(const struct sandbox_id *id, const struct sandbox_stats *stats) {
    uint64_t cpu_quota = (uint64_t)stats->vcpu * CPU_PERIOD;

    /* clang-format off */
    return json_pack("{s:s, s:o, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:b, s:I, s:I, s:I, s:i, s:I}",
        "sandbox_id",             id->text,
        "cpu_max",                json_sprintf("%" PRIu64 " %d", cpu_quota, CPU_PERIOD),
        "cpu_usage_usec",         (json_int_t)stats->cpu_usage_usec,
        "memory_max",             (json_int_t)stats->memory_max,
        "memory_current",         (json_int_t)stats->memory_current,
        "pids_max",               (json_int_t)stats->pids_max,
        "pids_current",           (json_int_t)stats->pids_current,
        "network_tx_bytes",       (json_int_t)stats->network_tx_bytes,
        "network_rx_bytes",       (json_int_t)stats->network_rx_bytes,
        "net_gateway_reachable",  stats->gateway_answers,
        "tcp_active_connections", (json_int_t)stats->gateway.active_connections,
        "tcp_total_connections",  (json_int_t)stats->gateway.total_connections,
        "tcp_denied_connections", (json_int_t)stats->gateway.denied_connections,
        "udp_active_mappings",    0,
        "bytes_forwarded",        (json_int_t)stats->gateway.bytes_forwarded);
    /* clang-format on */
}
