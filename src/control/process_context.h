/* Honouring a template's USER, WORKDIR and ENV, and a create's variables. */
#pragma once

#include "control/control.h"
#include "model/process_context.h"

/* For a sandbox that runs. `user`, `directory` and `environment` are the request's, and each may be
 * NULL. `context` starts zeroed. */
int control_process_context(struct control *control, const struct sandbox *sandbox,
                            const char *user, const char *directory,
                            const struct text_list *environment, struct process_context *context,
                            struct error *error);
