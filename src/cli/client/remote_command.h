/* Running one command in a sandbox, with our input and output for its own.
 *
 * A stream that is cut is opened again from the last event that was written out, so no byte is
 * repeated. Each time, the server is asked for a fresh attach token. */
#pragma once

#include "cli/client/remote.h"
#include "cli/client/remote_input.h"

enum command_end {
    COMMAND_UNFINISHED,
    COMMAND_EXITED, /* by itself, or by a signal */
    COMMAND_TIMED_OUT,
    COMMAND_OUT_OF_MEMORY,
    COMMAND_DETACHED,

    /* These come with a failure. */
    COMMAND_NOT_FOUND,
    COMMAND_NOT_EXECUTABLE,
    COMMAND_UNREAD, /* whatever read our output has gone */
};

struct remote_command {
    struct sandbox_id sandbox;
    json_t *request;           /* the body for the API; NULL to attach to `process` */
    struct session_id process; /* with a `request`, it is filled in */
    enum input_kind input;     /* for a `request`, to which it is added */
    bool detach;               /* return as soon as it has started */
    bool patient; /* wait for a sandbox that is asleep, even before the command has started */

    /* If set, it gets the output in place of our own `fd`. */
    void (*take_output)(void *context, int fd, const struct buffer *output);
    void *context;

    /* These start zeroed, and are filled in on failure too. */
    bool started;
    enum command_end end;
    int exit_code;
    bool output_lost;
    int signal; /* one that was taken, of which the program must still die */
};

/* Once the command has started, this waits for as long as its sandbox is paused or suspended.
 * The first SIGINT is passed on to a command of our own, unless that has the keyboard. */
int remote_command_follow(struct remote *remote, struct remote_command *command,
                          struct error *error);

/* SIGKILL reaches all its descendants. It cannot be canceled. */
int remote_command_signal(const struct remote *remote, const struct remote_command *command,
                          int number, struct error *error);
