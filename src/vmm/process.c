#include "vmm/process.h"

#include <signal.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/io.h"
#include "base/text.h"

#define START_TIME_FIELD 22

static int gone(pid_t pid, struct error *error) {
    return error_set(error, ERROR_DISCONNECTED, "process %d has ended", pid);
}

int process_identify(pid_t pid, struct process *ret_process, struct error *error) {
    AUTO_FREE char *path = text_format("/proc/%d/stat", pid);
    AUTO(buffer_clear) struct buffer status = BUFFER_WITH_LIMIT(4 * KIB);
    struct error failure;
    if (file_read(AT_FDCWD, path, &status, &failure) < 0)
        return failure.system_errno == ENOENT || failure.system_errno == ESRCH
                   ? gone(pid, error)
                   : error_copy(error, &failure);

    /* The second field is a name in brackets that the process chooses, spaces and all. */
    char *rest = strrchr(buffer_text(&status), ')');
    const char *field = NULL;
    for (int i = 2; i <= START_TIME_FIELD; i++)
        field = strsep(&rest, " ");

    *ret_process = (struct process){.pid = pid};
    if (!field || !text_to_unsigned(field, INT64_MAX, &ret_process->start_time))
        return error_set(error, ERROR_INTERNAL, "%s has no start time", path);
    return 0;
}

/* Called after opening something by pid: if the process is the same now, it was the same then. */
static int check_same(const struct process *process, struct error *error) {
    struct process now;
    TRY(process_identify(process->pid, &now, error));
    return now.start_time == process->start_time ? 0 : gone(process->pid, error);
}

int process_open(const struct process *process, struct error *error) {
    AUTO_CLOSE int fd = process->pid > 0 ? pidfd_open(process->pid, 0) : -1;
    int reason = errno;
    TRY(check_same(process, error));
    errno = reason;
    return fd < 0 ? error_system(error, "cannot open process %d", process->pid) : TAKE_FD(fd);
}

int process_open_file(const struct process *process, const char *name, int flags,
                      struct error *error) {
    AUTO_FREE char *path = text_format("/proc/%d/%s", process->pid, name);
    AUTO_CLOSE int fd = file_open(AT_FDCWD, path, flags, error);
    TRY(check_same(process, error));
    return TAKE_FD(fd);
}

bool process_is_running(const struct process *process) {
    AUTO_CLOSE int fd = process_open(process, NULL);
    return fd >= 0 && io_wait(fd, POLLIN, deadline_in(0), NULL) == -ERROR_TIMED_OUT;
}

int process_signal(const struct process *process, int signal, struct error *error) {
    AUTO_CLOSE int fd = TRY(process_open(process, error));
    if (pidfd_send_signal(fd, signal, NULL, 0) < 0)
        return error_system(error, "cannot signal process %d", process->pid);
    return 0;
}

int process_offer_to_oom_killer(const struct process *process, enum oom_rank rank,
                                struct error *error) {
    AUTO_FREE char *value = text_format("%d", rank);
    AUTO_CLOSE int folder = TRY(process_open_file(process, ".", O_PATH | O_DIRECTORY, error));
    return file_write_setting(folder, "oom_score_adj", value, error);
}

int process_end(const struct process *process, struct error *error) {
    AUTO_CLOSE int fd = process_open(process, error);
    if (fd < 0)
        return fd == -ERROR_DISCONNECTED ? 0 : fd;

    if (pidfd_send_signal(fd, SIGKILL, NULL, 0) < 0 && errno != ESRCH)
        return error_system(error, "cannot kill process %d", process->pid);
    TRY(error_wrap(io_wait(fd, POLLIN, deadline_in_scaled(MINUTE), error), error,
                   "waiting for process %d to end", process->pid));

    siginfo_t status;
    waitid(P_PIDFD, (id_t)fd, &status, WEXITED | WNOHANG);
    return 0;
}
