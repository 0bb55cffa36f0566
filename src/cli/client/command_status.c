#include "cli/client/command_status.h"

#include <signal.h>

#include "base/log.h"
#include "cli/signals.h"

int command_status_report(const struct invocation *invocation, const struct remote_command *command,
                          const struct error *error) {
    if (command->output_lost)
        log_warning("some output was lost: the command wrote more than the sandbox keeps while "
                    "nothing was reading");

    switch (command->end) {
    case COMMAND_EXITED:
        return command->exit_code;
    case COMMAND_DETACHED:
        return EXIT_SUCCESS;
    case COMMAND_TIMED_OUT:
        log_error("the command timed out, and was killed");
        return STATUS_TIMED_OUT;
    case COMMAND_OUT_OF_MEMORY:
        log_error("the command ran out of memory, and was killed; --memory gives a sandbox more");
        return command->exit_code;
    case COMMAND_UNREAD:
        return STATUS_SIGNAL_BASE + SIGPIPE;
    case COMMAND_NOT_FOUND:
        log_error("%s", error->message);
        return STATUS_NOT_FOUND;
    case COMMAND_NOT_EXECUTABLE:
        log_error("%s", error->message);
        return STATUS_NOT_EXECUTABLE;
    case COMMAND_UNFINISHED:
        break;
    }
    return invocation_report(invocation, error);
}
