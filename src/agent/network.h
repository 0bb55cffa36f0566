/* The guest's network interfaces. */
#pragma once

#include "base/error.h"

/* Brings up lo, and eth0 too unless `address` ("10.0.2.15/24") is NULL. Adds no default route. */
int network_bring_up(const char *address, struct error *error);
