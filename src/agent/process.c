#include "agent/process.h"

#include <limits.h>
#include <signal.h>
#include <sys/wait.h>

#include "agent/cgroup.h"
#include "agent/launch.h"
#include "agent/terminal.h"
#include "agent/workload.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

#define KILL_PATIENCE (5 * SECOND)

/* Removing a cgroup and making the next are slow enough to be worth keeping out of the way of the
 * exit status. */
#define TIDY_DELAY 100

static LIST_HEAD(, process) unreaped = LIST_HEAD_INITIALIZER(unreaped);

/* Until then its process id cannot have been given to another. */
static bool is_unreaped(const struct process *process) {
    return process->pid > 0 && process->phase <= PHASE_RUNNING;
}

static void answer_input(void *owner) {
    static const struct error closed = {ERROR_CONFLICT,
                                        .message = "the process no longer reads its input"};
    struct process *process = owner;
    intake_answer(&process->input, MESSAGE_INPUT, process->id, &closed);
}

static void close_input(struct process *process) {
    intake_close(&process->input);
    close_fd(&process->terminal);
    answer_input(process);
}

int process_feed(struct process *process, struct channel *channel, const struct wire_write *write,
                 struct error *error) {
    if (process->input_kind == INPUT_NONE)
        return error_set(error, ERROR_INVALID, "the process was started without input");
    if (process->input_kind == INPUT_TERMINAL && write->end)
        return error_set(error, ERROR_INVALID, "a terminal's input has no end; send it Ctrl-D");

    TRY(intake_accept(&process->input, channel, write, error));
    answer_input(process);
    return 0;
}

int process_resize(struct process *process, struct wire_terminal_size size, struct error *error) {
    if (process->input_kind != INPUT_TERMINAL)
        return error_set(error, ERROR_INVALID, "the process has no terminal");
    int master = process->input.sink.fd;
    return master < 0 ? 0 : terminal_resize(master, size, error);
}

static void end(struct process *process) {
    process->phase = PHASE_ENDED;
    process->status = process->fate;
    output_finish(process->output, &process->status);
    close_input(process);
    process->callbacks->on_ended(process);
}

static void finish_kill(void *owner) {
    struct process *process = owner;
    process->killing = false;
    timer_stop(&process->kill_timer);
    if (process->phase == PHASE_DYING)
        end(process);
    process->callbacks->on_killed(process);
}

static void on_cgroup_gone(void *owner) {
    struct process *process = owner;
    process->cgroup = NULL;
    if (process->killing)
        finish_kill(process);
}

static void retire_cgroup(void *owner) {
    struct process *process = owner;
    if (process->cgroup)
        cgroup_retire(process->cgroup, on_cgroup_gone, process);
}

static void tidy(void *owner) {
    retire_cgroup(owner);
    cgroup_prepare_spare();
}

int process_kill(struct process *process, struct error *error) {
    process->sent_sigkill = true;

    /* With root it could have left its cgroup. */
    if (is_unreaped(process))
        kill(process->pid, SIGKILL);
    if (process->cgroup)
        TRY(cgroup_kill(process->cgroup, error));

    /* Timers stand still while the workload is frozen, so a wait then would have no deadline. */
    if (!process->cgroup || workload_is_frozen()) {
        finish_kill(process);
        return 0;
    }

    if (!process->killing)
        timer_start(&process->kill_timer, KILL_PATIENCE);
    process->killing = true;
    if (!is_unreaped(process))
        retire_cgroup(process);
    return 0;
}

int process_signal(struct process *process, int signal, struct error *error) {
    if (!is_unreaped(process))
        return 0;
    process->sent_sigkill |= signal == SIGKILL;

    /* It has no group of its own until it has run for a moment. */
    if (kill(-process->pid, signal) < 0 && kill(process->pid, signal) < 0)
        return error_system(error, "cannot send signal %d", signal);
    return 0;
}

static void on_timeout(void *owner) {
    struct process *process = owner;
    struct error error;
    process->timed_out = !process->sent_sigkill;
    if (process_kill(process, &error) < 0)
        log_warning("a command outlives its timeout: %s", error.message);
}

/* Returns false if the process failed to start, and so has been freed. */
static bool finish_start(struct process *process) {
    struct error error;
    struct wire_process description = process_describe(process);
    bool started = launch_read_report(process->report.fd, &description, &error) >= 0;
    watch_close(&process->report);

    process->phase = PHASE_RUNNING;
    process->callbacks->on_started(process, started ? NULL : &error);
    return started;
}

static void on_report(void *owner) {
    finish_start(owner);
}

static struct wire_status read_fate(const struct process *process, int wait_status) {
    struct wire_status fate = {.state = PROCESS_EXITED, .ended_at = (uint64_t)clock_wall()};
    if (WIFEXITED(wait_status)) {
        fate.exit_code = WEXITSTATUS(wait_status);
        return fate;
    }

    fate.signal = WTERMSIG(wait_status);
    if (fate.signal == SIGKILL && process->timed_out)
        fate.state = PROCESS_TIMED_OUT;
    else if (fate.signal == SIGKILL && !process->sent_sigkill &&
             cgroup_saw_oom_kill(process->cgroup))
        fate.state = PROCESS_OUT_OF_MEMORY;
    else
        fate.state = PROCESS_SIGNALED;
    return fate;
}

void process_note_kill_of_all(void) {
    for (struct process *each = LIST_FIRST(&unreaped); each; each = LIST_NEXT(each, unreaped_entry))
        each->sent_sigkill = true;
}

void process_note_exit(pid_t pid, int wait_status) {
    struct process *process = LIST_FIRST(&unreaped);
    while (process && process->pid != pid)
        process = LIST_NEXT(process, unreaped_entry);
    if (!process || (process->phase == PHASE_STARTING && !finish_start(process)))
        return;

    LIST_REMOVE(process, unreaped_entry);
    timer_stop(&process->timeout);
    process->fate = read_fate(process, wait_status);
    process->phase = PHASE_DYING;

    if (process->killing) {
        retire_cgroup(process);
    } else {
        timer_start(&process->tidy_timer, TIDY_DELAY);
        end(process);
    }
}

static char *resolve_directory(const char *directory, const char *home) {
    if (directory[0] == '/')
        return text_duplicate(directory);
    if (directory[0] != '\0')
        return text_format("%s/%s", text_equal(home, "/") ? "" : home, directory);

    /* System users such as "nobody" have a home that is meant not to exist. */
    return text_duplicate(access(home, F_OK) < 0 && errno == ENOENT ? "/" : home);
}

static struct process *process_new(const struct wire_spawn *spawn, const char *home) {
    struct process *process = NEW(struct process);
    *process = (struct process){
        .id = text_duplicate(spawn->process_id),
        .directory = resolve_directory(spawn->directory, home),
        .user = text_duplicate(spawn->user),
        .tag = text_duplicate(spawn->label.tag ?: ""),
        .input.sink.fd = -1,
        .terminal = -1,
        .report = {.fd = -1, .on_ready = on_report, .owner = process},
        .timeout = {.on_due = on_timeout, .owner = process},
        .kill_timer = {.on_due = finish_kill, .owner = process},
        .tidy_timer = {.on_due = tidy, .owner = process},
    };
    text_list_add_all(&process->arguments, spawn->arguments.items, spawn->arguments.count);
    text_list_add_all(&process->variables, spawn->label.variables.items,
                      spawn->label.variables.count);
    return process;
}

void process_free(struct process *process) {
    if (!process)
        return;

    if (is_unreaped(process)) {
        cgroup_kill(process->cgroup, NULL);
        LIST_REMOVE(process, unreaped_entry);
    }
    if (process->cgroup)
        cgroup_retire(process->cgroup, NULL, NULL);
    timer_stop(&process->timeout);
    timer_stop(&process->kill_timer);
    timer_stop(&process->tidy_timer);
    watch_close(&process->report);
    close_input(process);
    output_free(process->output);

    text_list_clear(&process->arguments);
    text_list_clear(&process->variables);
    free(process->id);
    free(process->tag);
    free(process->directory);
    free(process->user);
    free(process);
}
DEFINE_AUTO_POINTER(struct process, process_free)

int process_start(const struct wire_spawn *spawn, bool takes_input,
                  const struct process_callbacks *callbacks, struct process **ret_process,
                  struct error *error) {
    AUTO(account_clear) struct account account = {0};
    TRY(account_find(spawn->user, &account, error));

    AUTO(process_free) struct process *process = process_new(spawn, account.home);
    process->callbacks = callbacks;
    if (strlen(process->directory) >= PATH_MAX)
        return error_set(error, ERROR_INVALID, "the path of the folder \"%.64s...\" is too long",
                         process->directory);

    TRY(cgroup_new(&process->cgroup, error));
    AUTO_CLOSE int cgroup = TRY(cgroup_open(process->cgroup, error));
    struct launch_plan plan = {.arguments = &process->arguments,
                               .environment = spawn->environment,
                               .account = &account,
                               .directory = process->directory,
                               .cgroup = cgroup,
                               .takes_input = takes_input,
                               .terminal = spawn->terminal};
    struct launched launched;
    TRY(launch_start(&plan, &launched, error));

    process->pid = launched.pid;
    LIST_INSERT_HEAD(&unreaped, process, unreaped_entry);
    process->output = output_new(launched.stdout_pipe, launched.stderr_pipe);
    intake_init(&process->input, launched.stdin_pipe, answer_input, process);
    process->terminal = launched.terminal;
    if (takes_input)
        process->input_kind = launched.terminal < 0 ? INPUT_PIPE : INPUT_TERMINAL;
    process->report.fd = launched.report_pipe;
    TRY(watch_start(&process->report, EPOLLIN, error));
    if (spawn->timeout > 0)
        timer_start(&process->timeout, (int64_t)spawn->timeout);

    /* From here on it is only shown, and a home from /etc/passwd can be any bytes. */
    if (!utf8_is_valid(process->directory, strlen(process->directory)))
        text_make_printable(process->directory);
    *ret_process = TAKE_POINTER(process);
    return 0;
}

struct wire_process process_describe(const struct process *process) {
    return (struct wire_process){
        .process_id = process->id,
        .pid = (uint64_t)process->pid,
        .arguments = {(const char *const *)process->arguments.items, process->arguments.count},
        .directory = process->directory,
        .user = process->user,
        .status = process->status,
    };
}

struct wire_details process_detail(const struct process *process) {
    return (struct wire_details){
        .process = process_describe(process),
        .label = {process->tag, wire_texts_of(&process->variables)},
        .takes_input = process->input_kind != INPUT_NONE,
        .has_terminal = process->input_kind == INPUT_TERMINAL,
        .output_end = output_end(process->output),
    };
}
