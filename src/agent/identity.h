/* What tells one copy of a snapshot from another: its hostname and its machine id. */
#pragma once

#include "base/error.h"

/* Sets the hostname, /etc/hostname, /etc/machine-id and the hostname's line in /etc/hosts, unless
 * the last call was given the same. A file that cannot be written is only logged: a sandbox has to
 * wake even with a full disk. */
int identity_set(const char *hostname, const char *machine_id, struct error *error);
