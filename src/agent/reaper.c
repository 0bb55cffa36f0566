#include "agent/reaper.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "agent/loop.h"

static struct watch signals = {.fd = -1};
static void (*report_exit)(pid_t pid, int wait_status);
static void (*report_none)(void);

static void reap(void) {
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0)
        report_exit(pid, status);

    if (pid < 0 && errno == ECHILD && report_none)
        TAKE_POINTER(report_none)();
}

static void on_signal(void *owner __attribute__((unused))) {
    struct signalfd_siginfo ignored;
    if (read(signals.fd, &ignored, sizeof ignored) > 0)
        reap();
}

int reaper_open(void (*on_reaped)(pid_t pid, int wait_status), struct error *error) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_SETMASK, &set, NULL);

    report_exit = on_reaped;
    signals.on_ready = on_signal;
    signals.fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (signals.fd < 0)
        return error_system(error, "cannot watch for children");
    return watch_start(&signals, EPOLLIN, error);
}

void reaper_await_none(void (*on_none)(void)) {
    report_none = on_none;
    reap();
}
