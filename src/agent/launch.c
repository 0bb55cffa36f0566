#include "agent/launch.h"

#include <grp.h>
#include <limits.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "agent/terminal.h"
#include "agent/trust.h"
#include "base/file.h"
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

/* A file that exists and yet is "not found" names an interpreter that is not. */
static enum step execute_file(const char *path, char *const *arguments, char **environment) {
    execve(path, arguments, environment);
    int cause = errno;
    bool exists = cause == ENOENT && access(path, F_OK) == 0;
    errno = cause;
    return exists ? STEP_INTERPRETER : STEP_PROGRAM;
}

/* Returns only on failure, with errno set. execvp() would call a program forbidden when it is just
 * missing and some folder on the PATH is closed to the user. */
static enum step execute(char *const *arguments, char **environment) {
    const char *name = arguments[0];
    if (!*name || strchr(name, '/'))
        return execute_file(name, arguments, environment);

    environ = environment;
    int failure = ENOENT;
    for (const char *rest = getenv("PATH"); rest;) {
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

        if (access(path, F_OK) < 0)
            continue;
        enum step step = execute_file(path, arguments, environment);
        if (errno != EACCES)
            return step;
        failure = EACCES;
    }
    errno = failure;
    return STEP_PROGRAM;
}

/* Opening /dev/stdout opens the pipe or terminal anew, which only its owner may do. */
static bool adopt_descriptors(const struct plumbing *plumbing, uid_t owner) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        int given = plumbing->theirs[fd];
        if (dup2(given < 0 ? null_device : given, fd) < 0 ||
            (given >= 0 && fchown(fd, owner, (gid_t)-1) < 0))
            return false;
    }
    return close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) == 0;
}

/* Runs in the child. Returns only on failure, with errno set. */
static enum step become_command(const struct launch_plan *plan, char **environment,
                                const struct plumbing *plumbing) {
    /* The agent blocks a signal, but ignores and handles none. */
    const struct account *account = plan->account;
    sigset_t none;
    sigemptyset(&none);
    if (sigprocmask(SIG_SETMASK, &none, NULL) < 0 || setsid() < 0 ||
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0}) < 0 ||
        !adopt_descriptors(plumbing, account->uid) ||
        (has_terminal(plan) && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0))
        return STEP_SET_UP;

    if (setgroups(account->group_count, account->groups) < 0 ||
        setresgid(account->gid, account->gid, account->gid) < 0 ||
        setresuid(account->uid, account->uid, account->uid) < 0)
        return STEP_USER;

    if (chdir(plan->directory) < 0)
        return STEP_DIRECTORY;
    return execute(plan->arguments->items, environment);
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

    AUTO(text_list_clear) struct text_list environment = {0};
    build_environment(plan, &environment);

    /* Not vfork: a child that is frozen, or short of memory, would stop the agent with it. */
    struct clone_args how = {
        .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (uint64_t)plan->cgroup};
    pid_t pid = (pid_t)syscall(SYS_clone3, &how, sizeof how);
    if (pid < 0 && (errno == EAGAIN || errno == ENOMEM))
        return error_set(error, ERROR_BUSY,
                         "the sandbox has no room for another process; end some");
    if (pid < 0)
        return error_system(error, "cannot fork");

    if (pid == 0) {
        struct report report = {0};
        report.step = become_command(plan, environment.items, &plumbing);
        report.system_errno = errno;
        _exit(write(plumbing.theirs[REPORTS], &report, sizeof report) < 0 ? 126 : 127);
    }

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
