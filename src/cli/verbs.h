/* The verbs of the `berth` program, one to a file. Each reports its own failure, and returns the
 * program's exit status. */
#pragma once

#include "cli/settings.h"

#define STATUS_USAGE 2

/* `berth run` exits with its command's status, so its own are those of env(1) and timeout(1). */
#define STATUS_TIMED_OUT 124
#define STATUS_RUN_FAILED 125
#define STATUS_NOT_EXECUTABLE 126
#define STATUS_NOT_FOUND 127

int verb_serve(const struct settings *settings);
int verb_run(const struct settings *settings);
int verb_doctor(const struct settings *settings);
