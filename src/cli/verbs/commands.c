#include "cli/verbs/commands.h"

#include <signal.h>

#include "base/log.h"
#include "cli/client/bodies.h"
#include "cli/client/command_status.h"
#include "cli/client/remote_sandbox.h"
#include "cli/signals.h"

/* A command that has ended meanwhile, or never started, needs no killing. */
static int kill_command(struct remote *remote, const struct remote_command *command,
                        struct error *error) {
    int result = remote_command_signal(remote, command, SIGKILL, error);
    return result == -ERROR_NOT_FOUND ? 0 : error_wrap(result, error, "cannot kill the command");
}

/* One try, and no word of its failure: the server or the sandbox may be why we are leaving. */
static void hang_up(const struct remote *remote, const struct remote_command *command) {
    struct remote impatient = *remote;
    impatient.given_up = true;

    struct error ignored;
    remote_command_signal(&impatient, command, SIGHUP, &ignored);
}

int commands_follow(struct invocation *invocation, struct remote_command *command,
                    struct error *error) {
    struct remote *remote = &invocation->remote;
    struct error failure = {0};
    bool left = remote_command_follow(remote, command, &failure) < 0;
    invocation->signal = command->signal ?: signals_take(remote->cancel_fd);

    /* As a shell would, and only to a command of our own. */
    bool unwanted = invocation->signal == SIGINT || command->end == COMMAND_UNREAD;
    if (unwanted && command->request && *command->process.text)
        TRY(kill_command(remote, command, error));
    else if (left && command->started && command->input == INPUT_KEYBOARD)
        hang_up(remote, command);
    else if (left && command->started && invocation->signal != 0)
        log_info("the command carries on; \"berth attach %s %s\" comes back to it",
                 command->sandbox.text, command->process.text);
    return command_status_report(invocation, command, &failure);
}

static int create_and_follow(struct invocation *invocation, const char *name,
                             struct remote_sandbox *sandbox, struct remote_command *command,
                             struct error *error) {
    struct remote *remote = &invocation->remote;
    json_auto_t *body = NULL;
    TRY(body_for_sandbox(remote, invocation->settings, &body, error));
    json_object_set_new(body, "name", json_string(name));
    TRY(error_wrap(remote_sandbox_create(remote, body, sandbox, error), error,
                   "creating the sandbox"));

    command->sandbox = sandbox->id;
    command->patient = true;
    return remote_command_follow(remote, command, error);
}

int commands_follow_in_new_sandbox(struct invocation *invocation, const char *name,
                                   struct remote_command *command, struct error *error) {
    struct remote_sandbox sandbox = {.profile_changes = invocation->settings->profile_changes};
    struct error failure = {0};
    create_and_follow(invocation, name, &sandbox, command, &failure);
    invocation->signal = command->signal;

    /* The delete comes before the report, which could block on a full pipe. */
    int deleted = remote_sandbox_delete(&invocation->remote, &sandbox, error);
    int status = command_status_report(invocation, command, &failure);
    return deleted < 0 ? deleted : status;
}
