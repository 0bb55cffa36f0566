#include "cli/signals.h"

#include <signal.h>
#include <sys/signalfd.h>

static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

int signals_open(struct error *error) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);

    /* A blocked signal is queued even if it is ignored, which would defeat nohup. */
    if (!is_ignored(SIGHUP))
        sigaddset(&set, SIGHUP);

    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR || sigprocmask(SIG_BLOCK, &set, NULL) < 0)
        return error_system(error, "cannot block signals");

    int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    return fd < 0 ? error_system(error, "cannot watch for signals") : fd;
}

int signals_take(int signals) {
    struct signalfd_siginfo taken;
    return read(signals, &taken, sizeof taken) == sizeof taken ? (int)taken.ssi_signo : 0;
}
