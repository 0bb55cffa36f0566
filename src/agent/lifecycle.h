/* The requests that act on the whole guest: FREEZE, THAW and SHUT_DOWN. Each can be repeated. */
#pragma once

#include "agent/channel.h"

int lifecycle_open(struct error *error);

/* Blocks the loop until the disk is flushed. After ERROR_UNAVAILABLE the disk has been flushed and
 * a THAW is due all the same, but a process may have been in the middle of a write. */
int lifecycle_freeze(struct channel *channel, const struct message *request, struct error *error);

/* If it fails, the workload stays frozen. It answers once the kernel has the time, the seed and the
 * hostname, and blocks the loop until the files are written and the workload runs. */
int lifecycle_thaw(struct channel *channel, const struct message *request, struct error *error);

/* The loop runs on meanwhile, so readers get the last output of what is being ended. */
int lifecycle_shut_down(struct channel *channel, const struct message *request,
                        struct error *error);

/* True from the first SHUT_DOWN on. */
bool lifecycle_is_shutting_down(void);
