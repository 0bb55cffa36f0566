/* Erasing all that a deleted organisation owned.
 *
 * Each call works out from the store what is left, so it can follow a crash, and several processes
 * may make it at once. Nothing new appears meanwhile: see quotas.h. The organisation's own record
 * goes last. */
#pragma once

#include "control/control.h"

/* Outside any transaction and any scope. Returns 1 while work remains: call it again soon. One
 * organisation's failure does not hold up the others. */
int erasure_run(struct control *control, struct error *error);
