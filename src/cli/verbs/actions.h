/* One change to each of a verb's operands, which are sandboxes. */
#pragma once

#include "cli/client/remote_operation.h"
#include "cli/verbs.h"

/* They change side by side. A failure is reported and does not stop the others; the first one
 * decides the exit status, which is returned. */
int actions_apply(struct invocation *invocation, const struct remote_change *change);
