/* Putting tenants' sandboxes to rest, for an operator, who cannot name them. */
#pragma once

#include "control/control.h"

/* Outside any scope. Orders the suspension of tenants' sandboxes that are running or paused and
 * have nothing in line, and gives up to 1000 of those that have a VM. Repeat until there are none.
 */
int control_drain_tenants(struct control *control, struct text_list *remaining,
                          struct error *error);
