/* The signals that ask the program to stop, as events on a descriptor. */
#pragma once

#include "base/error.h"

/* Ignores SIGPIPE, blocks SIGTERM, SIGINT and SIGHUP for good, and returns a descriptor that is
 * readable while one of them is pending. Call it before any thread starts. */
int signals_open(struct error *error);

/* Takes a pending signal and returns its number; 0 if there is none. */
int signals_take(int signals);
