/* A lodger: a child that runs in the agent's memory until it executes a program, as after vfork(),
 * while the agent carries on. That spares copying the page tables, a fault for each page that
 * either then writes, and tearing the copy down again.
 *
 * So a lodger may use only what was set aside for it, and nothing of the C library that has state:
 * no malloc(), and no errno, which is the agent's own. Once it is another user the kernel marks the
 * memory as not dumpable, so that user can neither trace it nor read it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct lodger_plan {
    void (*run)(void *luggage); /* in the child; must not return */
    void (*release)(void *luggage);
    void *luggage;
    int cgroup; /* the folder of the one that it is born in */
};

/* Returns the child's id, or ERROR_BUSY if there is no room for it. Either way it takes over the
 * luggage. */
pid_t lodger_start(struct lodger_plan plan, struct error *error);

/* Releases the luggage of those that have executed a program or ended. */
void lodgers_tidy(void);

/* A system call with up to four arguments, which returns a negative errno in place of setting it.
 */
#define LODGER_CALL(...) LODGER_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0)
#define LODGER_CALL_PADDED(number, a, b, c, d, ...) \
    lodger_call(number, (long)(a), (long)(b), (long)(c), (long)(d))
long lodger_call(long number, long a, long b, long c, long d);
