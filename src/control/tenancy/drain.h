/* Putting tenants' sandboxes to rest, for an operator, who cannot name them. */
#pragma once

#include "control/control.h"

/* Outside any scope. Orders the suspension of tenants' sandboxes that are running or paused and
 * have nothing in line, and gives up to 1000 of those that have a VM. Repeat until there are none.
 *
 * `since` is when the drain began. A sandbox whose suspension has failed since then is not tried
 * again; that operation's id is in `failures`, and the sandbox is not in `remaining`. */
int control_drain_tenants(struct control *control, int64_t since, struct text_list *remaining,
                          struct text_list *failures, struct error *error);
