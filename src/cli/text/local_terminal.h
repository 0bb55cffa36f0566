/* The terminal on our standard input, while it stands in for a command's. */
#pragma once

#include <termios.h>

#include "base/json.h"

struct local_terminal {
    int resizes; /* readable when the window has changed; -1 unless the terminal is taken */
    struct termios original;
};

#define LOCAL_TERMINAL_UNTAKEN ((struct local_terminal){.resizes = -1})

/* Makes it raw: every key, Ctrl-C included, is then a byte to read. */
int local_terminal_take(struct local_terminal *terminal, struct error *error);

/* Leaves it as it was found. Does nothing if it is not taken. */
void local_terminal_release(struct local_terminal *terminal);
DEFINE_AUTO_VALUE(struct local_terminal, local_terminal_release)

/* {cols, rows}; 80 by 24 for a terminal that does not know. */
json_t *local_terminal_size(void);
