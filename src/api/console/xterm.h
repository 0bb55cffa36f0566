/* The terminal emulator, from the host's package of xterm.js. It is read for each request, so one
 * that is installed or updated is used at once. Both readers give ERROR_NOT_FOUND without it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

bool xterm_is_installed(void);

/* Debian 12 has version 3 as dozens of CommonJS modules, and Debian 13 has version 5 as one. A
 * browser can load neither as it is without eval(). This appends an ES module whose default export
 * maps each file's path to a function around its text, for console/lib/xterm.js to link. */
int xterm_read_modules(struct buffer *script, struct error *error);

int xterm_read_style(struct buffer *style, struct error *error);
