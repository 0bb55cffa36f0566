/* Ends thrashing.
 *
 * With no swap, a workload that fills its memory loses the pages of its own programs, and can read
 * them back for minutes before the kernel calls that a shortage. So when it stalls on memory and
 * has almost none left to reclaim, this calls the kernel's OOM killer early. */
#pragma once

#include "base/error.h"

/* Costs nothing until there is pressure. Fails on a kernel that does not measure it. */
int pressure_watch(struct error *error);
