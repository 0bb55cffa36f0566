#include "agent/launch.h"

#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "agent/lodger.h"
#include "agent/terminal.h"
#include "agent/trust.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define DEFAULT_TERMINAL "xterm-256color"

enum step {
    STEP_SET_UP,
    STEP_USER,
    STEP_DIRECTORY,
    STEP_PROGRAM,
    STEP_INTERPRETER,
};

struct report {
    enum step step;
    int system_errno;
};

/* What joins the agent to the child. The first three are by the child's descriptor. */
#define REPORTS 3
struct plumbing {
    int ours[4];
    int theirs[4];
};

static void plumbing_close(struct plumbing *plumbing) {
    for (size_t i = 0; i < ARRAY_SIZE(plumbing->ours); i++) {
        close_fd(&plumbing->ours[i]);
        close_fd(&plumbing->theirs[i]);
    }
}
DEFINE_AUTO_VALUE(struct plumbing, plumbing_close)

/* The child's own copy of all that it needs, since it may outlast the command's record. */
struct child {
    struct text_list arguments;
    struct text_list environment;
    char *directory;
    uid_t uid;
    gid_t gid;
    gid_t groups[ACCOUNT_GROUPS_MAX];
    size_t group_count;
    int descriptors[4];
    bool has_terminal;
};

static int null_device = -1;

int launch_open(struct error *error) {
    null_device = TRY(file_open(AT_FDCWD, "/dev/null", O_RDONLY, error));
    return 0;
}

static bool has_terminal(const struct launch_plan *plan) {
    return plan->terminal.columns > 0 || plan->terminal.rows > 0;
}

static void set_variable(struct text_list *environment, const char *name, const char *value) {
    text_list_add_format(environment, "%s=%s", name, value);
}

static void build_environment(const struct launch_plan *plan, struct text_list *ret_environment) {
    TEXT_LIST_ADD(ret_environment, "PATH=" DEFAULT_PATH, "LANG=C.UTF-8");
    set_variable(ret_environment, "HOME", plan->account->home);
    set_variable(ret_environment, "USER", plan->account->name);
    set_variable(ret_environment, "LOGNAME", plan->account->name);
    set_variable(ret_environment, "SHELL", plan->account->shell);
    if (has_terminal(plan))
        set_variable(ret_environment, "TERM", DEFAULT_TERMINAL);
    trust_add_variables(ret_environment);

    for (size_t i = 0; i < plan->environment.count; i++)
        text_list_set_variable(ret_environment, plan->environment.items[i]);
}

/* From here to run_child() is the child's code, to which agent/lodger.h applies. Each function
 * returns only on failure, or a negative errno. */

static struct report failed_at(enum step step, long result) {
    return (struct report){step, (int)-result};
}

static bool exists(const char *path) {
    return LODGER_CALL(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}

/* A file that exists and yet is "not found" names an interpreter that is not. */
static struct report execute_file(const char *path, const struct child *child) {
    long result = LODGER_CALL(SYS_execve, path, child->arguments.items, child->environment.items);
    return failed_at(result == -ENOENT && exists(path) ? STEP_INTERPRETER : STEP_PROGRAM, result);
}

static const char *search_path(const struct child *child) {
    const char *value = NULL;
    for (size_t i = 0; !value && i < child->environment.count; i++)
        value = text_after(child->environment.items[i], "PATH=");
    return value;
}

/* execvp() would call a program forbidden when it is just missing and some folder on the PATH is
 * closed to the user. */
static struct report execute(const struct child *child) {
    const char *name = child->arguments.items[0];
    if (!*name || strchr(name, '/'))
        return execute_file(name, child);

    struct report report = {STEP_PROGRAM, ENOENT};
    for (const char *rest = search_path(child); rest;) {
        const char *folder = rest;
        size_t length = strcspn(folder, ":");
        rest = folder[length] ? folder + length + 1 : NULL;

        char path[PATH_MAX];
        if (length + 1 + strlen(name) >= sizeof path)
            continue;
        char *end = mempcpy(path, folder, length);
        if (length > 0) /* an empty entry is the current folder */
            *end++ = '/';
        memcpy(end, name, strlen(name) + 1);

        if (!exists(path))
            continue;
        report = execute_file(path, child);
        if (report.system_errno != EACCES)
            break;
    }
    return report;
}

/* Opening /dev/stdout opens the pipe or terminal anew, which only its owner may do. */
static long adopt_descriptors(const struct child *child) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        int given = child->descriptors[fd];
        TRY(LODGER_CALL(SYS_dup3, given < 0 ? null_device : given, fd));
        if (given >= 0)
            TRY(LODGER_CALL(SYS_fchown, fd, child->uid, -1));
    }
    return LODGER_CALL(SYS_close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
}

static long set_up(const struct child *child) {
    /* The agent blocks a signal, but ignores and handles none. */
    uint64_t no_signals = 0;
    TRY(LODGER_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &no_signals, NULL, sizeof no_signals));
    TRY(LODGER_CALL(SYS_setsid));
    TRY(LODGER_CALL(SYS_sched_setscheduler, 0, SCHED_OTHER, &(struct sched_param){0}));
    TRY(adopt_descriptors(child));
    return child->has_terminal ? LODGER_CALL(SYS_ioctl, STDIN_FILENO, TIOCSCTTY) : 0;
}

static long become_user(const struct child *child) {
    TRY(LODGER_CALL(SYS_setgroups, child->group_count, child->groups));
    TRY(LODGER_CALL(SYS_setresgid, child->gid, child->gid, child->gid));
    return LODGER_CALL(SYS_setresuid, child->uid, child->uid, child->uid);
}

static struct report become_command(const struct child *child) {
    long result = set_up(child);
    if (result < 0)
        return failed_at(STEP_SET_UP, result);

    result = become_user(child);
    if (result < 0)
        return failed_at(STEP_USER, result);

    result = LODGER_CALL(SYS_chdir, child->directory);
    return result < 0 ? failed_at(STEP_DIRECTORY, result) : execute(child);
}

static void run_child(void *luggage) {
    const struct child *child = luggage;
    struct report report = become_command(child);
    long written = LODGER_CALL(SYS_write, child->descriptors[REPORTS], &report, sizeof report);
    LODGER_CALL(SYS_exit_group, written < 0 ? 126 : 127);
}

static struct child *child_new(const struct launch_plan *plan, const struct plumbing *plumbing) {
    const struct account *account = plan->account;
    struct child *child = NEW(struct child);
    text_list_add_all(&child->arguments, (const char *const *)plan->arguments->items,
                      plan->arguments->count);
    build_environment(plan, &child->environment);
    child->directory = text_duplicate(plan->directory);
    child->uid = account->uid;
    child->gid = account->gid;
    child->group_count = account->group_count;
    memcpy(child->groups, account->groups, account->group_count * sizeof *child->groups);
    memcpy(child->descriptors, plumbing->theirs, sizeof child->descriptors);
    child->has_terminal = has_terminal(plan);
    return child;
}

static void child_free(void *luggage) {
    struct child *child = luggage;
    text_list_clear(&child->arguments);
    text_list_clear(&child->environment);
    free(child->directory);
    free(child);
}

static int add_pipe(struct plumbing *plumbing, int place, struct error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(error, "cannot make a pipe");

    bool we_write = place == STDIN_FILENO;
    plumbing->ours[place] = ends[we_write];
    plumbing->theirs[place] = ends[!we_write];
    if (fcntl(plumbing->ours[place], F_SETFL, O_NONBLOCK) < 0)
        return error_system(error, "cannot set up a pipe");
    return 0;
}

static int duplicate(int fd, struct error *error) {
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return copy < 0 ? error_system(error, "cannot duplicate a descriptor") : copy;
}

static int add_terminal(struct plumbing *plumbing, struct wire_terminal_size size,
                        struct error *error) {
    int *ours = plumbing->ours;
    int *theirs = plumbing->theirs;
    TRY(terminal_open(size, &ours[STDIN_FILENO], &theirs[STDIN_FILENO], error));
    ours[STDOUT_FILENO] = TRY(duplicate(ours[STDIN_FILENO], error));
    theirs[STDOUT_FILENO] = TRY(duplicate(theirs[STDIN_FILENO], error));
    theirs[STDERR_FILENO] = TRY(duplicate(theirs[STDIN_FILENO], error));
    return 0;
}

static int plumb(const struct launch_plan *plan, struct plumbing *plumbing, struct error *error) {
    TRY(add_pipe(plumbing, REPORTS, error));
    if (has_terminal(plan))
        return add_terminal(plumbing, plan->terminal, error);

    if (plan->takes_input)
        TRY(add_pipe(plumbing, STDIN_FILENO, error));
    TRY(add_pipe(plumbing, STDOUT_FILENO, error));
    return add_pipe(plumbing, STDERR_FILENO, error);
}

int launch_start(const struct launch_plan *plan, struct launched *ret_launched,
                 struct error *error) {
    AUTO(plumbing_close) struct plumbing plumbing = {{-1, -1, -1, -1}, {-1, -1, -1, -1}};
    TRY(plumb(plan, &plumbing, error));

    struct lodger_plan lodger = {run_child, child_free, child_new(plan, &plumbing), plan->cgroup};
    pid_t pid = TRY(lodger_start(lodger, error));

    *ret_launched = (struct launched){
        .pid = pid,
        .stdin_pipe = TAKE_FD(plumbing.ours[STDIN_FILENO]),
        .stdout_pipe = TAKE_FD(plumbing.ours[STDOUT_FILENO]),
        .stderr_pipe = TAKE_FD(plumbing.ours[STDERR_FILENO]),
        .terminal = has_terminal(plan) ? TAKE_FD(plumbing.theirs[STDIN_FILENO]) : -1,
        .report_pipe = TAKE_FD(plumbing.ours[REPORTS]),
    };
    return 0;
}

static enum error_code code_for(int system_errno) {
    switch (system_errno) {
    case ENOENT:
    case ENOTDIR:
        return ERROR_NOT_FOUND;
    case EACCES:
    case EPERM:
        return ERROR_FORBIDDEN;
    case EAGAIN:
    case ENOMEM:
    case ETXTBSY:
        return ERROR_BUSY;
    case E2BIG:
        return ERROR_TOO_LARGE;
    default:
        return ERROR_INVALID;
    }
}

int launch_read_report(int report_pipe, const struct wire_process *process, struct error *error) {
    lodgers_tidy();

    struct report report;
    if (read(report_pipe, &report, sizeof report) != sizeof report)
        return 0;

    int cause = report.system_errno;
    enum error_code code = report.step == STEP_SET_UP ? ERROR_INTERNAL : code_for(cause);
    if (report.step == STEP_USER)
        error_fill(error, code, cause, "cannot become the user \"%s\"", process->user);
    else if (report.step == STEP_DIRECTORY)
        error_fill(error, code, cause, "cannot enter the folder \"%.512s\"", process->directory);
    else if (report.step == STEP_INTERPRETER)
        error_fill(error, code, 0,
                   "cannot run \"%.512s\": its interpreter is missing, or its first line ends with "
                   "a carriage return",
                   process->arguments.items[0]);
    else
        error_fill(error, code, cause, "cannot run \"%.512s\"", process->arguments.items[0]);

    static const char *const fields[] = {[STEP_USER] = "user",
                                         [STEP_DIRECTORY] = "cwd",
                                         [STEP_PROGRAM] = "command[0]",
                                         [STEP_INTERPRETER] = "command[0]"};
    if (report.step < ARRAY_SIZE(fields) && fields[report.step])
        error_add_detail(error, "field", fields[report.step]);
    return -(int)code;
}
