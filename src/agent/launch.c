#include "agent/launch.h"

#include <grp.h>
#include <limits.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>

#include "agent/trust.h"
#include "base/file.h"
#include "base/text.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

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

struct pipe_ends {
    int reading;
    int writing;
};

static void pipe_ends_close(struct pipe_ends *ends) {
    close_fd(&ends->reading);
    close_fd(&ends->writing);
}
DEFINE_AUTO_VALUE(struct pipe_ends, pipe_ends_close)

static int null_device = -1;

int launch_open(struct error *error) {
    null_device = TRY(file_open(AT_FDCWD, "/dev/null", O_RDONLY, error));
    return 0;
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

/* Runs in the child. Returns only on failure, with errno set. */
static enum step become_command(const struct launch_plan *plan, char **environment, int stdout_pipe,
                                int stderr_pipe) {
    /* The agent blocks a signal, but ignores and handles none. */
    sigset_t none;
    sigemptyset(&none);
    if (sigprocmask(SIG_SETMASK, &none, NULL) < 0 || setsid() < 0 ||
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0}) < 0 ||
        dup2(null_device, STDIN_FILENO) < 0 || dup2(stdout_pipe, STDOUT_FILENO) < 0 ||
        dup2(stderr_pipe, STDERR_FILENO) < 0 ||
        close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) < 0)
        return STEP_SET_UP;

    /* Opening /dev/stdout opens the pipe anew, which only its owner may do. */
    const struct account *account = plan->account;
    if (fchown(STDOUT_FILENO, account->uid, account->gid) < 0 ||
        fchown(STDERR_FILENO, account->uid, account->gid) < 0 ||
        setgroups(account->group_count, account->groups) < 0 ||
        setresgid(account->gid, account->gid, account->gid) < 0 ||
        setresuid(account->uid, account->uid, account->uid) < 0)
        return STEP_USER;

    if (chdir(plan->directory) < 0)
        return STEP_DIRECTORY;
    return execute(plan->arguments->items, environment);
}

static int open_pipe(struct pipe_ends *ret_ends, struct error *error) {
    int fds[2];
    if (pipe2(fds, O_CLOEXEC) < 0)
        return error_system(error, "cannot make a pipe");

    *ret_ends = (struct pipe_ends){.reading = fds[0], .writing = fds[1]};
    if (fcntl(ret_ends->reading, F_SETFL, O_NONBLOCK) < 0)
        return error_system(error, "cannot set up a pipe");
    return 0;
}

int launch_start(const struct launch_plan *plan, struct launched *ret_launched,
                 struct error *error) {
    AUTO(pipe_ends_close) struct pipe_ends out = {-1, -1};
    AUTO(pipe_ends_close) struct pipe_ends err = {-1, -1};
    AUTO(pipe_ends_close) struct pipe_ends reports = {-1, -1};
    TRY(open_pipe(&out, error));
    TRY(open_pipe(&err, error));
    TRY(open_pipe(&reports, error));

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
        report.step = become_command(plan, environment.items, out.writing, err.writing);
        report.system_errno = errno;
        _exit(write(reports.writing, &report, sizeof report) < 0 ? 126 : 127);
    }

    *ret_launched = (struct launched){.pid = pid,
                                      .stdout_pipe = TAKE_FD(out.reading),
                                      .stderr_pipe = TAKE_FD(err.reading),
                                      .report_pipe = TAKE_FD(reports.reading)};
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
