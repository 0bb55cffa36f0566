/* Init's duty: collecting every process that ends. Nothing else in the agent waits for a child, so
 * no status can be lost. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* `on_reaped` gets the waitpid() status of commands and orphans alike. Blocks SIGCHLD. */
int reaper_open(void (*on_reaped)(pid_t pid, int wait_status), struct error *error);

/* Calls `on_none` once, when no other process is left in the guest; perhaps before it returns. */
void reaper_await_none(void (*on_none)(void));
