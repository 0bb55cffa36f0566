#include "cli/bodies.h"
#include "cli/command_status.h"
#include "cli/remote_sandbox.h"

static int run_command(struct invocation *invocation, struct remote_sandbox *sandbox,
                       struct remote_command *command, struct error *error) {
    struct remote *remote = &invocation->remote;
    json_auto_t *body = NULL;
    TRY(body_for_sandbox(remote, invocation->settings, &body, error));
    json_object_set_new(body, "name", json_string("berth run"));
    TRY(error_wrap(remote_sandbox_create(remote, body, sandbox, error), error,
                   "creating the sandbox"));

    command->sandbox = sandbox->id;
    return remote_command_follow(remote, command, error);
}

static int request_run(struct invocation *invocation, struct error *error) {
    json_auto_t *body = body_for_command(invocation->settings, invocation->operands);
    struct remote_command command = {.request = body, .patient = true};
    struct remote_sandbox sandbox = {.profile_changes = invocation->settings->profile_changes};
    struct error failure = {0};
    run_command(invocation, &sandbox, &command, &failure);

    /* The delete comes before the report, which could block on a full pipe. */
    int deleted = remote_sandbox_delete(&invocation->remote, &sandbox, error);
    int status = command_status_report(invocation, &command, &failure);
    return deleted < 0 ? deleted : status;
}

const struct verb run_verbs[] = {
    {
        .name = "run",
        .operands = "CMD...",
        .summary = "Run a command in a new sandbox, and then delete the sandbox",
        .notes = "CMD gets no standard input.\n\n" COMMAND_STATUS_NOTES,
        .example = "berth run --memory 1024 -- python3 -c 'print(6 * 7)'",
        .groups = SETTINGS_SANDBOX | SETTINGS_COMMAND,
        .check = body_check_sandbox,
        .request = request_run,
        .cleans_up = true,
        .passes_status = true,
    },
    {0},
};
