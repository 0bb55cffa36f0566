/* One line per event on standard error. Control characters are replaced, so that text from a user
 * or a guest cannot forge a line or drive a terminal. */
#pragma once

#include "base/macros.h"

/* `label` is "", "warning: " or "error: ". */
void log_line(const char *label, const char *format, ...) PRINTF_LIKE(2);

#define log_info(...) log_line("", __VA_ARGS__)
#define log_warning(...) log_line("warning: ", __VA_ARGS__)
#define log_error(...) log_line("error: ", __VA_ARGS__)

/* Has `write` take each printable message in place of the plain line; see log_json.h. Call it
 * before any thread starts. */
void log_set_writer(void (*write)(const char *label, const char *message));
