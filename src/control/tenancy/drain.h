/* Putting sandboxes to rest, for an operator, who cannot name a tenant's. */
#pragma once

#include "control/control.h"

/* Outside any scope. Orders the suspension of tenants' sandboxes that are running or paused and
 * have nothing in line, and gives up to 1000 of those that have a VM. Repeat until there are none.
 *
 * `since` is when the drain began. A sandbox whose suspension has failed since then is not tried
 * again; that operation's id is in `failures`, and the sandbox is not in `remaining`. */
int control_drain_tenants(struct control *control, int64_t since, struct text_list *remaining,
                          struct text_list *failures, struct error *error);

/* For a single host that is about to stop: suspends those of all organisations, unless `cancel_fd`
 * becomes readable first. One that fails does not hold up the rest, and is reported at the end. */
int control_suspend_all(struct control *control, int cancel_fd, struct deadline deadline,
                        struct error *error);
