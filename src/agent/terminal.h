/* Pseudo-terminals. */
#pragma once

#include "wire/message.h"

/* The caller closes both, even after a failure. The master does not block. */
int terminal_open(struct wire_terminal_size size, int *ret_master, int *ret_slave,
                  struct error *error);

/* The kernel tells the programs in the foreground. */
int terminal_resize(int master, struct wire_terminal_size size, struct error *error);
