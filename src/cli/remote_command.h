/* Running one command in a sandbox, with its output copied to our own.
 *
 * A stream that is cut is opened again from the last event that was written out, so no byte is
 * repeated. Each time, the command's create is replayed for a fresh attach token. */
#pragma once

#include "cli/remote.h"

enum command_end {
    COMMAND_UNFINISHED,
    COMMAND_EXITED, /* by itself, or by a signal */
    COMMAND_TIMED_OUT,
    COMMAND_OUT_OF_MEMORY,

    /* These come with a failure. */
    COMMAND_NOT_FOUND,
    COMMAND_NOT_EXECUTABLE,
    COMMAND_UNREAD, /* whatever read our output has gone */
};

struct command_outcome {
    enum command_end end;
    int exit_code;
    bool output_lost;
};

/* `request` is the body for the API. `outcome` starts zeroed, and is filled in on failure too. */
int remote_command_run(struct remote *remote, const struct sandbox_id *sandbox,
                       const json_t *request, struct command_outcome *outcome, struct error *error);
