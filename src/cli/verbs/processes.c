#include "cli/client/names.h"
#include "cli/client/remote_list.h"
#include "cli/text/output.h"
#include "cli/verbs.h"

static const struct column columns[] = {
    {.heading = "PROCESS", .path = "process_id"},
    {.heading = "PID", .path = "pid"},
    {.heading = "USER", .path = "user"},
    {.heading = "COMMAND", .path = "command", .format = cell_words},
    {0},
};

static int request_processes(struct invocation *invocation, struct error *error) {
    struct sandbox_id id;
    json_auto_t *processes = NULL;
    TRY(names_find_sandbox(&invocation->remote, invocation->operands[0], &id, error));
    TRY(remote_list_of(&invocation->remote, &id, "processes", &processes, error));
    output_list(invocation->settings, columns, processes);
    return EXIT_SUCCESS;
}

const struct verb process_verbs[] = {
    {
        .name = "ps",
        .operands = "SANDBOX",
        .summary = "List the commands that are running in a sandbox",
        .notes = "\"berth ls\" lists the sandboxes themselves.\n",
        .example = "berth ps build",
        .groups = SETTINGS_JSON | SETTINGS_QUIET,
        .request = request_processes,
    },
    {0},
};
