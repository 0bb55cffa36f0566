/* From /init in an initramfs to a machine that can run commands. */
#pragma once

#include "agent/options.h"

/* Loads the drivers, switches to the sandbox's root, and sets up the network, the kernel and the
 * agent's own process. The options stay valid for good. */
int boot_machine(struct options *ret_options, struct error *error);
