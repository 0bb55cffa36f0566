/* How the verbs that follow a command end. */
#pragma once

#include "cli/client/remote_command.h"
#include "cli/verbs.h"

#define COMMAND_INPUT_NOTES                                                            \
    "CMD reads the standard input if that is a pipe or a file; for a terminal there\n" \
    "is \"berth shell\". Ctrl-C sends it SIGINT, and a second Ctrl-C kills it.\n"

#define COMMAND_STATUS_NOTES                                                            \
    "The exit status is the command's, or: 124 if it timed out, 125 if Berth failed,\n" \
    "126 if it cannot be executed, 127 if it was not found.\n"

/* Says what the output does not show, and returns the exit status. `error` is that of whichever
 * step failed, if one did. */
int command_status_report(const struct invocation *invocation, const struct remote_command *command,
                          const struct error *error);
