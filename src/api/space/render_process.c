#include "api/space/render.h"

#include <signal.h>

#include "api/space/render_values.h"

#define EXIT_CODE_TIMED_OUT 124
#define EXIT_CODE_SIGNAL_BASE 128

struct process_ending space_process_ending(const struct wire_status *status) {
    int signal = (int)status->signal;

    switch (status->state) {
    case PROCESS_EXITED:
        return (struct process_ending){"exited", (int)status->exit_code, 0, NULL};
    case PROCESS_SIGNALED:
        return (struct process_ending){"signaled", EXIT_CODE_SIGNAL_BASE + signal, signal, NULL};
    case PROCESS_TIMED_OUT:
        return (struct process_ending){"timed_out", EXIT_CODE_TIMED_OUT, signal, NULL};
    case PROCESS_OUT_OF_MEMORY:
        return (struct process_ending){"signaled", EXIT_CODE_SIGNAL_BASE + SIGKILL, SIGKILL,
                                       "out_of_memory"};
    default:
        return (struct process_ending){"unknown", 1, 0, NULL};
    }
}

static json_t *render_process_end(const struct wire_status *status) {
    struct process_ending ending = space_process_ending(status);

    /* clang-format off */
    return json_pack("{s:s, s:i, s:s, s:o, s:s*, s:o}",
        "state",       "exited",
        "exit_code",   ending.exit_code,
        "exit_status", ending.status,
        "signal",      integer_unless_zero(ending.signal),
        "reason",      ending.reason,
        "ended_at",    render_time((int64_t)status->ended_at));
    /* clang-format on */
}

json_t *space_render_process(const struct wire_process *process) {
    json_t *arguments = json_array();
    for (size_t i = 0; i < process->arguments.count; i++)
        json_array_append_new(arguments, json_string(process->arguments.items[i]));

    /* clang-format off */
    json_t *object = json_pack("{s:s, s:I, s:o, s:s, s:s, s:n}",
        "process_id", process->process_id,
        "pid",        (json_int_t)process->pid,
        "command",    arguments,
        "cwd",        process->directory,
        "user",       process->user,
        "tag");
    /* clang-format on */

    if (process->status.state != PROCESS_RUNNING)
        json_object_update_new(object, render_process_end(&process->status));
    return object;
}
