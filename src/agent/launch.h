/* Forking and executing a command, without waiting for either.
 *
 * The child is born in its cgroup, so nothing that it does escapes a limit, a freeze or a kill. It
 * gets a session of its own, default signal handling, /dev/null and two pipes, and no other
 * descriptor. It enters its folder and looks for its program only after it has become the user.
 *
 * A third pipe tells the agent how that went: it closes at a successful exec, or carries a report.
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
};

/* The reading ends are the caller's to close, and do not block. */
struct launched {
    pid_t pid;
    int stdout_pipe;
    int stderr_pipe;
    int report_pipe;
};

int launch_open(struct error *error);

/* ERROR_BUSY if the guest has no room for another process. */
int launch_start(const struct launch_plan *plan, struct launched *ret_launched,
                 struct error *error);

/* Call once the report pipe is readable or the child has ended. Fails if the child did, with an
 * error that quotes from `process`. */
int launch_read_report(int report_pipe, const struct wire_process *process, struct error *error);
