#include "cli/text/local_terminal.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

int local_terminal_take(struct local_terminal *terminal, struct error *error) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGWINCH);
    sigprocmask(SIG_BLOCK, &set, NULL);
    AUTO_CLOSE int resizes = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (resizes < 0 || tcgetattr(STDIN_FILENO, &terminal->original) < 0)
        return error_system(error, "cannot use the terminal");

    struct termios raw = terminal->original;
    cfmakeraw(&raw);
    if (tcsetattr(STDIN_FILENO, TCSANOW, &raw) < 0)
        return error_system(error, "cannot make the terminal raw");
    terminal->resizes = TAKE_FD(resizes);
    return 0;
}

void local_terminal_release(struct local_terminal *terminal) {
    if (terminal->resizes >= 0)
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal->original);
    close_fd(&terminal->resizes);
}

json_t *local_terminal_size(void) {
    struct winsize window = {0};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
    return json_pack("{s:i, s:i}", "cols", window.ws_col ?: 80, "rows", window.ws_row ?: 24);
}
