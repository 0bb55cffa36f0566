/* The agent's one line in /etc/hosts. Without it, sudo asks DNS for the hostname and complains. */
#pragma once

#include "base/buffer.h"

/* Appends `old` to `target` with that line naming `hostname`. All other lines are kept, and
 * localhost is added if the file never mentions it. With `hostname` NULL, that line is left
 * out. */
void hosts_rewrite(const char *old, size_t length, const char *hostname, struct buffer *target);
