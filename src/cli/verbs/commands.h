/* What the verbs that follow a command share. Each returns the exit status, or an error. */
#pragma once

#include "cli/client/remote_command.h"
#include "cli/verbs.h"

/* If we leave before a command of our own has ended, it is killed, hung up or left to carry on. */
int commands_follow(struct invocation *invocation, struct remote_command *command,
                    struct error *error);

/* The sandbox is made as the settings describe it, and is deleted whatever happens. */
int commands_follow_in_new_sandbox(struct invocation *invocation, const char *name,
                                   struct remote_command *command, struct error *error);
