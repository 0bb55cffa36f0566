/* A VM's gateway as a process: started, recorded and ended with the VM, but replaceable by itself.
 * What it is told is no business of this folder. Without one, a guest has no network. */
#pragma once

#include "vmm/vm.h"

#define GATEWAY_SOCKET "gateway.sock"
#define GATEWAY_LOG "gateway.log"

/* Finds the program, and the files that its jail holds. */
int gateway_kit_examine(struct gateway_kit *kit, struct error *error);
void gateway_kit_clear(struct gateway_kit *kit);

/* Changes when the host's resolver files or trust store do. A gateway keeps those that it got. */
uint64_t gateway_kit_stamp(const struct gateway_kit *kit);

/* For a VM that has a tap and no gateway. It returns as soon as the program has been executed. */
int vm_start_gateway(struct vm *vm, const struct host *host, struct error *error);

/* Ends whatever is left of it. What it printed is appended to `log`, which may be NULL. */
int vm_end_gateway(struct vm *vm, struct buffer *log, struct error *error);

/* Returns a socket; ERROR_DISCONNECTED if the VM at `path` has no gateway. Safe from any thread. */
int vm_connect_gateway(const char *path, struct error *error);
