/* The guest's TCP connections to the outside. Their other ends are in the gateway of one VM, so
 * they last through a pause, but are dead in any VM that is restored from a snapshot. */
#pragma once

#include "base/error.h"

/* Call at each freeze. */
void connections_note_freeze(void);

/* Call at each thaw, with a number that differs between any two VMs. If it has changed, this aborts
 * them all, so that programs that wait on one find out at once. Those of a container with a network
 * namespace of its own are left: each is reset when it next sends. A failure is only logged. */
void connections_note_thaw(uint64_t vm);
