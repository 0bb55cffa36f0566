/* The handler for a sandbox's metrics. None are kept, since taking them would wake every idle guest
 * every few seconds. So there is one sample at most, which is taken for the request. */
#include "api/e2b/errors.h"
#include "api/e2b/fields.h"
#include "api/e2b/operations.h"
#include "api/e2b/routes.h"
#include "control/usage.h"

/* E2B samples this often, so a range that ended within it is asking for the present. */
#define SAMPLE_SECONDS 5

static json_t *render_samples(int64_t second, const struct sandbox_usage *usage) {
    /* clang-format off */
    return json_pack("[{s:s, s:I, s:i, s:f, s:I, s:I, s:I, s:I, s:I}]",
        "timestamp",     timestamp_format(second * SECOND).text,
        "timestampUnix", (json_int_t)second,
        "cpuCount",      (int)usage->vcpu,
        "cpuUsedPct",    usage->cpu_share * 100,
        "memTotal",      (json_int_t)usage->memory_total,
        "memUsed",       (json_int_t)usage->memory_used,
        "memCache",      (json_int_t)usage->memory_cached,
        "diskTotal",     (json_int_t)usage->disk_total,
        "diskUsed",      (json_int_t)usage->disk_used);
    /* clang-format on */
}

int e2b_get_metrics(struct api_call *call, struct error *error) {
    int64_t now = clock_wall() / SECOND;
    int64_t start = 0;
    int64_t end = now;
    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    TRY(e2b_check_query(call, E2B_NAMES("start", "end"), error));
    TRY(e2b_query_number(call, "start", INT64_MAX, &start, error));
    TRY(e2b_query_number(call, "end", INT64_MAX, &end, error));
    TRY(e2b_find_sandbox(call, &sandbox, error));
    if (sandbox.state != SANDBOX_RUNNING || start > now || end < sandbox.created_at / SECOND)
        return api_reply(call, 200, json_array(), error);
    if (end < now - SAMPLE_SECONDS)
        return e2b_refuse(error, "metrics of the past; leave out \"end\" to get the present's");

    struct sandbox_usage usage;
    TRY(control_measure_usage(call->control, &sandbox.id, &usage, error));
    return api_reply(call, 200, render_samples(now, &usage), error);
}

int e2b_refuse_bulk_metrics(struct api_call *call __attribute__((unused)), struct error *error) {
    return e2b_refuse(error, "the metrics of several sandboxes at once; ask for each one's");
}
