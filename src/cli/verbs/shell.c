#include "cli/client/bodies.h"
#include "cli/client/command_status.h"
#include "cli/client/names.h"
#include "cli/verbs/commands.h"

/* SHELL comes from the image's /etc/passwd. */
static char *const user_shell[] = {
    "/bin/sh",
    "-c",
    "case $SHELL in */nologin | */false) SHELL=/bin/sh; esac; [ -x \"$SHELL\" ] || SHELL=/bin/sh; "
    "exec \"$SHELL\" -l",
    NULL,
};

static int request_shell(struct invocation *invocation, struct error *error) {
    char *const *operands = invocation->operands;
    json_auto_t *body = body_for_command(invocation->settings,
                                         operands[0] && operands[1] ? operands + 1 : user_shell);
    struct remote_command command = {.request = body, .input = remote_input_kind(INPUT_KEYBOARD)};
    if (!operands[0])
        return commands_follow_in_new_sandbox(invocation, "berth shell", &command, error);

    TRY(names_find_sandbox(&invocation->remote, operands[0], &command.sandbox, error));
    return commands_follow(invocation, &command, error);
}

static int check_shell(const struct settings *settings, struct error *error) {
    if (settings->operands.count > 0 && settings->sandbox_flag)
        return error_set(error, ERROR_INVALID,
                         "--%s describes a new sandbox, and would do nothing to \"%s\"",
                         settings->sandbox_flag, settings->operands.items[0]);
    return body_check_sandbox(settings, error);
}

const struct verb shell_verbs[] = {
    {
        .name = "shell",
        .operands = "[SANDBOX] [CMD...]",
        .summary = "Open the user's shell in a sandbox, or run CMD there on a terminal",
        .notes = "Without SANDBOX, one is made as the flags describe it, and deleted afterwards.\n"
                 "Ctrl-] three times in a row hangs up. If the standard input is no terminal,\n"
                 "the shell gets none, and reads its commands from there.\n\n" COMMAND_STATUS_NOTES,
        .example = "berth shell build --user root",
        .groups = SETTINGS_SANDBOX | SETTINGS_COMMAND,
        .check = check_shell,
        .request = request_shell,
        .cleans_up = true,
        .passes_status = true,
    },
    {0},
};
