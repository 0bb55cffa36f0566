#include "agent/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

int terminal_resize(int master, struct wire_terminal_size size, struct error *error) {
    struct winsize window = {.ws_row = (uint16_t)size.rows, .ws_col = (uint16_t)size.columns};
    if (ioctl(master, TIOCSWINSZ, &window) < 0)
        return error_system(error, "cannot set the terminal's size");
    return 0;
}

int terminal_open(struct wire_terminal_size size, int *ret_master, int *ret_slave,
                  struct error *error) {
    *ret_master = open("/dev/pts/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (*ret_master < 0 && errno == ENOSPC)
        return error_set(error, ERROR_BUSY, "the sandbox has no terminal left; close some");
    if (*ret_master < 0 || unlockpt(*ret_master) < 0)
        return error_system(error, "cannot make a terminal");

    struct termios modes;
    *ret_slave = ioctl(*ret_master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (*ret_slave < 0 || tcgetattr(*ret_slave, &modes) < 0)
        return error_system(error, "cannot open a terminal");

    /* Erasing then takes back a whole character. */
    modes.c_iflag |= IUTF8;
    if (tcsetattr(*ret_slave, TCSANOW, &modes) < 0)
        return error_system(error, "cannot set up a terminal");
    return terminal_resize(*ret_master, size, error);
}
