#include "base/text.h"
#include "cli/bench/bench.h"
#include "cli/text/table.h"

#define SIGNIFICANT_DIGITS 7

static char *cell_figure(const json_t *value) {
    return text_format("%.1f", json_number_value(value));
}

static const struct column facts[] = {
    {.heading = "Server", .path = "server"},
    {.heading = "Runtime", .path = "runtime"},
    {.heading = "Accelerator", .path = "accelerator"},
    {.heading = "Template", .path = "template"},
    {.heading = "Snapshot", .path = "snapshot_id"},
    {.heading = "vCPUs", .path = "resources.vcpu"},
    {.heading = "Memory, MiB", .path = "resources.memory_mib"},
    {0},
};

static const struct column columns[] = {
    {.heading = "MEASURE", .path = "name"},
    {.heading = "UNIT", .path = "unit"},
    {.heading = "SAMPLES", .path = "samples"},
    {.heading = "FAILED", .path = "failures"},
    {.heading = "MIN", .path = "min", .format = cell_figure},
    {.heading = "P50", .path = "p50", .format = cell_figure},
    {.heading = "P90", .path = "p90", .format = cell_figure},
    {.heading = "P99", .path = "p99", .format = cell_figure},
    {.heading = "MAX", .path = "max", .format = cell_figure},
    {0},
};

static bool lacks_a_percentile(const json_t *results) {
    for (size_t i = 0; i < json_array_size(results); i++)
        if (json_is_null(json_object_get(json_array_get(results, i), "p99")))
            return true;
    return false;
}

void bench_print(const json_t *report, bool as_json) {
    if (as_json) {
        json_dumpf(report, stdout,
                   JSON_ENSURE_ASCII | JSON_INDENT(2) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
        putchar('\n');
        return;
    }

    const json_t *results = json_object_get(report, "results");
    table_print_fields(facts, report, stdout);
    putchar('\n');
    table_print(&(struct table){.columns = columns, .stream = stdout}, results);
    if (lacks_a_percentile(results))
        puts("\nP50 takes 2 samples, P90 takes 10 and P99 takes 100.");
}
