#include "cli/signals.h"

#include <sys/signalfd.h>

#include "base/io.h"

static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

int signals_open(int another, struct error *error) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);

    /* A blocked signal is queued even if it is ignored, which would defeat nohup. */
    if (!is_ignored(SIGHUP))
        sigaddset(&set, SIGHUP);
    if (!is_ignored(another))
        sigaddset(&set, another);

    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR || sigprocmask(SIG_BLOCK, &set, NULL) < 0)
        return error_system(error, "cannot block signals");

    int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    return fd < 0 ? error_system(error, "cannot watch for signals") : fd;
}

int signals_take(int signals) {
    struct signalfd_siginfo taken;
    return read(signals, &taken, sizeof taken) == sizeof taken ? (int)taken.ssi_signo : 0;
}

bool signals_is_pending(int number) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, number) == 1;
}

int signals_sleep(int signals, int64_t duration, struct error *error) {
    if (io_wait(signals, POLLIN, deadline_in(duration), NULL) >= 0)
        return error_set(error, ERROR_INTERRUPTED, "a signal arrived");
    return 0;
}

void signals_die_of(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);

    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);

    /* A container's first process is immune. */
    _exit(STATUS_SIGNAL_BASE + number);
}
