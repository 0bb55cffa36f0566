/* Forking and executing a command, without waiting for either.
 *
 * The child is born in its cgroup, so nothing that it does escapes a limit, a freeze or a kill. It
 * gets a session of its own, default signal handling, and three descriptors: /dev/null or a pipe
 * and two more pipes, or else its controlling terminal. It enters its folder and looks for its
 * program only after it has become the user.
 *
 * Another pipe tells the agent how that went: it closes at a successful exec, or carries a report.
 */
#pragma once

#include "agent/account.h"
#include "base/text_list.h"
#include "wire/message.h"

struct launch_plan {
    const struct text_list *arguments;
    wire_texts environment; /* over the defaults */
    const struct account *account;
    const char *directory;
    int cgroup; /* its folder */
    bool takes_input;
    struct wire_terminal_size terminal; /* zero for none */
};

/* Our ends are the caller's to close, and do not block. With a terminal, the first two are its
 * master. Those that there are not are -1. */
struct launched {
    pid_t pid;
    int stdin_pipe;
    int stdout_pipe;
    int stderr_pipe;
    int terminal; /* the slave: while it is open, the master does not take the command for gone */
    int report_pipe;
};

int launch_open(struct error *error);

/* ERROR_BUSY if the guest has no room for another process. */
int launch_start(const struct launch_plan *plan, struct launched *ret_launched,
                 struct error *error);

/* Call once the report pipe is readable or the child has ended. Fails if the child did, with an
 * error that quotes from `process`. */
int launch_read_report(int report_pipe, const struct wire_process *process, struct error *error);
