/* What tells one copy of a snapshot from another: its hostname and its machine id.
 *
 * The rest is the same in every copy, as it is the workload's own: SSH host keys, like any other
 * secret that it holds, and the boot id, once something has read it. A mount over that file would
 * stop unprivileged containers from mounting a /proc of their own. */
#pragma once

#include "base/error.h"

/* Sets the kernel's hostname, and returns 1; or 0 if the last call was given the same. */
int identity_set(const char *hostname, const char *machine_id, struct error *error);

/* Brings /etc/hostname, /etc/machine-id and the hostname's line in /etc/hosts into line with that.
 * The first call also writes /etc/resolv.conf. A file that cannot be written is only logged: a
 * sandbox has to wake even with a full disk. */
void identity_write_files(void);
