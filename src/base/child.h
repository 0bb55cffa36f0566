/* Starting other programs. A child gets only the descriptors that it is given, default signal
 * handling, and a session of its own, so that a terminal's Ctrl-C does not reach it. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"

#define CHILD_FDS_MAX 20

struct child_request {
    char *const *arguments;   /* the first is the program's path */
    char *const *environment; /* NULL: ours */
    const int *fds;           /* fds[i] becomes descriptor i; a negative one becomes /dev/null */
    size_t fd_count;
};

/* Returns the child's process id. */
int child_start(const struct child_request *request, struct error *error);

/* Runs a program to its end, appending what it prints on either stream to `output`. A status other
 * than 0 is an error that quotes its last line. Past the deadline it is killed. */
int child_run(char *const *arguments, struct buffer *output, struct deadline deadline,
              struct error *error);

/* The same for long work: each line goes to `on_line` as it is printed. When `cancel_fd` becomes
 * readable the program is ended, with ERROR_INTERRUPTED. It is also ended if the calling thread
 * dies. */
int child_run_with_progress(char *const *arguments, void (*on_line)(const char *line),
                            int cancel_fd, struct deadline deadline, struct error *error);

/* Looks in PATH and then in the sbin folders, unless `name` has a slash. NULL if there is none. */
char *child_find_program(const char *name);
