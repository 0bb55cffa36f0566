#include "base/text.h"
#include "cli/client/names.h"
#include "cli/signals.h"
#include "cli/text/output.h"
#include "cli/verbs.h"

#define MICROSECONDS 1e6

static char *cell_seconds(const json_t *microseconds) {
    return text_format("%.2f s", json_number_value(microseconds) / MICROSECONDS);
}

static const struct column columns[] = {
    {.heading = "CPU TIME", .path = "cpu_usage_usec", .format = cell_seconds, .width = 10},
    {.heading = "MEMORY", .path = "memory_current", .format = cell_bytes, .width = 10},
    {.heading = "LIMIT", .path = "memory_max", .format = cell_bytes, .width = 10},
    {.heading = "PIDS", .path = "pids_current", .width = 5},
    {.heading = "SENT", .path = "network_tx_bytes", .format = cell_bytes, .width = 10},
    {.heading = "RECEIVED", .path = "network_rx_bytes", .format = cell_bytes},
    {0},
};

/* Following asks again and again, since a call, unlike the stream of metrics, is retried. */
static int request_stats(struct invocation *invocation, struct error *error) {
    struct remote *remote = &invocation->remote;
    struct sandbox_id id;
    TRY(names_find_sandbox(remote, invocation->operands[0], &id, error));

    for (struct table table = {.columns = columns, .stream = stdout};;) {
        json_auto_t *stats = NULL;
        TRY(remote_get(remote, &stats, error, "/v1/sandboxes/%s/stats", id.text));
        TRY(output_next(invocation->settings, &table, stats, error));
        if (!invocation->settings->follow)
            return EXIT_SUCCESS;
        TRY(signals_sleep(remote->cancel_fd, SECOND, error));
    }
}

const struct verb stats_verbs[] = {
    {
        .name = "stats",
        .operands = "SANDBOX",
        .summary = "Show what a running sandbox uses, as its guest reports it",
        .notes = "--follow prints a line a second. --json prints an object to a line.\n",
        .example = "berth stats build --follow",
        .groups = SETTINGS_FOLLOW | SETTINGS_JSON,
        .request = request_stats,
    },
    {0},
};
