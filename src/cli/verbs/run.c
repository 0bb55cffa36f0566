#include "cli/client/bodies.h"
#include "cli/client/command_status.h"
#include "cli/verbs/commands.h"

static int request_run(struct invocation *invocation, struct error *error) {
    json_auto_t *body = body_for_command(invocation->settings, invocation->operands);
    struct remote_command command = {.request = body, .input = remote_input_kind(INPUT_UNUSED)};
    return commands_follow_in_new_sandbox(invocation, "berth run", &command, error);
}

const struct verb run_verbs[] = {
    {
        .name = "run",
        .operands = "CMD...",
        .summary = "Run a command in a new sandbox, and then delete the sandbox",
        .notes = COMMAND_INPUT_NOTES "\n" COMMAND_STATUS_NOTES,
        .example = "berth run --memory 1024 -- python3 -c 'print(6 * 7)'",
        .groups = SETTINGS_SANDBOX | SETTINGS_COMMAND,
        .check = body_check_sandbox,
        .request = request_run,
        .cleans_up = true,
        .passes_status = true,
    },
    {0},
};
