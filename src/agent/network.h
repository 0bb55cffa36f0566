/* The guest's network interfaces. */
#pragma once

#include "base/error.h"

/* Brings up lo, and eth0 too unless `address` ("10.0.2.15/24") is NULL. The default route leads to
 * the gateway. */
int network_bring_up(const char *address, struct error *error);

/* Both are 0 if there is no card, or the workload has renamed it. */
void network_count_bytes(uint64_t *ret_sent, uint64_t *ret_received);
